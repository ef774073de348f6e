// Scrolls to the passage that the reader searched for, and highlights it without touching the DOM.

const PATIENCE_MS = 20_000;
const PIECE_LENGTH = 24;
const IGNORED = /[\s\u00ad\u200b-\u200f\u2060]/;
const IGNORED_RUNS = new RegExp(`${IGNORED.source}+`, "g");
const squeeze = (text) => text.replace(IGNORED_RUNS, "");

function* textNodes(root) {
  const kinds = NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT;
  const walker = document.createTreeWalker(root, kinds, (node) =>
    node.matches?.("head, script, style, noscript, template, textarea")
      ? NodeFilter.FILTER_REJECT
      : NodeFilter.FILTER_ACCEPT,
  );
  while (walker.nextNode()) {
    const node = walker.currentNode;
    if (node.nodeType === Node.TEXT_NODE) yield node;
    else if (node.shadowRoot) yield* textNodes(node.shadowRoot);
  }
}

function isShown(node) {
  let element = node.parentElement ?? node.parentNode.host;
  while (element.parentElement && getComputedStyle(element).display === "contents") {
    element = element.parentElement;
  }
  return element.checkVisibility() || Boolean(element.closest("details"));
}

/** The start and end of the whole of `wanted` in `text`, else of its longest run of pieces. */
function locate(text, wanted) {
  const whole = text.indexOf(wanted);
  if (whole >= 0) return { start: whole, end: whole + wanted.length, isWhole: true };
  let best = null;
  for (let from = 0; from + PIECE_LENGTH <= wanted.length; from += PIECE_LENGTH / 2) {
    let start = text.indexOf(wanted.slice(from, from + PIECE_LENGTH));
    if (start < 0) continue;
    const shift = start - from;
    let end = start + PIECE_LENGTH;
    while (start > 0 && text[start - 1] === wanted[start - 1 - shift]) start -= 1;
    while (end < text.length && text[end] === wanted[end - shift]) end += 1;
    if (!best || end - start > best.end - best.start) best = { start, end, isWhole: false };
  }
  return best;
}

/** The place in `text` of the character that is at `place` once it has been squeezed. */
function unsqueezed(text, place) {
  let index = 0;
  for (let seen = 0; index < text.length; index += 1) {
    if (!IGNORED.test(text[index]) && seen++ === place) break;
  }
  return index;
}

function findPassage(wanted) {
  const nodes = [...textNodes(document)].filter((node) => squeeze(node.data) && isShown(node));
  const texts = nodes.map((node) => squeeze(node.data));
  const found = locate(texts.join(""), wanted);
  if (!found) return null;
  const ranges = [];
  let offset = 0;
  nodes.forEach((node, index) => {
    const [start, end] = [found.start - offset, found.end - offset];
    offset += texts[index].length;
    if (start >= texts[index].length || end <= 0) return;
    const range = new Range();
    range.setStart(node, start < 0 ? 0 : unsqueezed(node.data, start));
    const goesOn = end > texts[index].length;
    range.setEnd(node, goesOn ? node.length : unsqueezed(node.data, end - 1) + 1);
    ranges.push(range);
  });
  return { ranges, isWhole: found.isWhole };
}

function scrollToRange(range) {
  const holder = range.startContainer.parentElement ?? range.startContainer.parentNode.host;
  for (let fold = holder; (fold = fold?.closest("details")); fold = fold.parentElement) {
    fold.open = true;
  }
  holder.scrollIntoView({ block: "center", behavior: "instant" });
  // The holder may be much taller than the window, as a plain text is.
  scrollBy({ top: range.getBoundingClientRect().top - innerHeight / 3, behavior: "instant" });
}

/** Keeps the passage in view while the page settles, until the reader takes over. */
function showPassage(passage) {
  const wanted = squeeze(passage);
  const style = new CSSStyleSheet();
  style.replaceSync("::highlight(backtrail-passage) { background-color: #ffe066; color: #1a1a1a }");
  const deadline = performance.now() + PATIENCE_MS;
  let shown = null;
  let mayScroll = true;
  for (const type of ["wheel", "pointerdown", "keydown"]) {
    addEventListener(type, () => (mayScroll = false), { once: true, capture: true });
  }
  let lastTop = null;
  const attempt = () => {
    const started = performance.now();
    const isIntact = shown?.isWhole && shown.ranges.every((range) => !range.collapsed);
    if (!isIntact && (shown = findPassage(wanted))) {
      CSS.highlights.set("backtrail-passage", new Highlight(...shown.ranges));
      for (const root of shown.ranges.map((range) => range.startContainer.getRootNode())) {
        if (!root.adoptedStyleSheets.includes(style)) root.adoptedStyleSheets.push(style);
      }
    }
    const place = () => Math.round(shown.ranges[0].getBoundingClientRect().top + scrollY);
    if (shown && mayScroll && place() !== lastTop) {
      scrollToRange(shown.ranges[0]);
      lastTop = place();
    }
    const cost = performance.now() - started;
    if (started < deadline) setTimeout(attempt, Math.max(200, cost * 5));
  };
  if (wanted) attempt();
}

onViewerMessage(({ passage }) => showPassage(String(passage)));
addEventListener("DOMContentLoaded", () => tellViewer({ ready: true }), { once: true });
