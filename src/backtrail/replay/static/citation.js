// Finds the passage that a link's `#:~:text=` names. The browser looks for it in the top document
// alone and hides it from scripts, so the viewer carries the page's text, out of sight.

const CONTEXT = 32;
const PATIENCE_MS = 5000;

function open(passage, prefix = "") {
  location.replace(`${location.pathname}#${new URLSearchParams({ passage, prefix })}`);
}

/** Finds the address's text fragment in `text`. Chromium tells it in the navigation entry. */
function fromAddress(text) {
  const directive = /:~:(?:.*?&)?text=([^&]+)/.exec(performance.getEntriesByType("navigation")[0].name);
  if (!directive) return null;
  const terms = directive[1].split(",").filter((term) => !term.startsWith("-"));
  const pattern = (term) =>
    new URLSearchParams(`t=${term.replaceAll("+", "%2B")}`)
      .get("t")
      .replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")
      .replace(/\s+/g, "\\s+");
  const before = terms[0]?.endsWith("-") ? pattern(terms.shift().slice(0, -1)) : "";
  return new RegExp(`(?<=${before}\\s*)${terms.map(pattern).join("[^]*?")}`, "i").exec(text);
}

export function followCitation() {
  const paragraphs = [...document.querySelectorAll("#citable p")];
  const text = paragraphs.map((each) => each.textContent).join("\n");
  const found = text && fromAddress(text);
  if (found) return open(found[0], text.slice(Math.max(found.index - CONTEXT, 0), found.index));
  // Other browsers only reveal the paragraph that it starts in.
  const revealed = paragraphs.find((each) => !each.hidden);
  if (revealed) return open(revealed.textContent);
  addEventListener("beforematch", ({ target }) => open(target.textContent), true);
  // Later, only the reader's own search of the page would find it.
  requestAnimationFrame(() => setTimeout(() => paragraphs[0]?.parentNode.remove(), PATIENCE_MS));
}
