// Evaluates to the page as HTML, with what scripts have put beyond the reach of its markup.

(() => {
  const shadowRoots = [];
  const rulesOf = (sheet) => [...sheet.cssRules].map((rule) => rule.cssText).join("\n");
  for (const roots = [document]; roots.length; ) {
    const root = roots.pop();
    for (const element of root.querySelectorAll("*")) {
      if (element.shadowRoot) {
        shadowRoots.push(element.shadowRoot);
        roots.push(element.shadowRoot);
      }
      if (element.localName === "style" && element.sheet && !element.textContent.trim()) {
        element.textContent = rulesOf(element.sheet);
      } else if (element.localName === "canvas") {
        try {
          element.style.background = `url("${element.toDataURL()}") 0 0 / 100% 100%`;
        } catch {
          // it has drawn another origin's picture
        }
      }
    }
    for (const sheet of root.adoptedStyleSheets) {
      const style = Object.assign(document.createElement("style"), { textContent: rulesOf(sheet) });
      (root.body ?? root).append(style);
    }
  }
  const { documentElement, compatMode } = document;
  const start = documentElement.cloneNode().outerHTML.replace("</html>", "");
  const doctype = compatMode === "CSS1Compat" ? "<!doctype html>" : "";
  return doctype + start + documentElement.getHTML({ shadowRoots });
})();
