// A content script cannot be a module, but it can load one. It lets the page load first, unless
// that takes long or the reader is quicker.
{
  const start = () => import(chrome.runtime.getURL("content/tab.js"));
  const timer = setTimeout(start, document.readyState === "complete" ? 0 : 1500);
  for (const type of ["load", "pointerdown", "keydown"]) {
    const soon = () => {
      clearTimeout(timer);
      setTimeout(start);
    };
    addEventListener(type, soon, { once: true, passive: true });
  }
}
