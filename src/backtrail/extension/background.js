import { followProxy } from "./proxy.js";

// Listening for these is what makes the browser start this worker when they happen.
chrome.runtime.onStartup.addListener(() => {});
chrome.proxy.onProxyError.addListener(() => {});

followProxy();
