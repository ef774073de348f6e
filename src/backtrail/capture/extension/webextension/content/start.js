// A content script cannot be a module, but it can load one.
import(chrome.runtime.getURL("content/tab.js"));
