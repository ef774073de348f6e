// Scrolls to the passage that the reader searched for, and highlights it without touching the DOM.

const PATIENCE_MS = 20_000;
const DRAWING_MS = 1500; // for a page's scripts, before its <noscript> stands in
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
  while (element.parentElement && window.getComputedStyle(element).display === "contents") {
    element = element.parentElement;
  }
  return element.checkVisibility() || Boolean(element.closest("details"));
}

/** The occurrence of `wanted` in `text` whose surroundings agree best with the quote's. */
function locateWhole(text, wanted, { prefix = "", suffix = "" }) {
  const [before, after] = [prefix, suffix].map(squeeze);
  let best = null;
  for (let start = -1; (start = text.indexOf(wanted, start + 1)) >= 0; ) {
    const end = start + wanted.length;
    let [back, on] = [0, 0];
    while (back < before.length && text[start - 1 - back] === before.at(-1 - back)) back += 1;
    while (on < after.length && text[end + on] === after[on]) on += 1;
    if (!best || back + on > best.agreement) best = { start, end, isWhole: true, agreement: back + on };
  }
  return best;
}

/** The start and end of the longest run of pieces of `wanted` in `text`. */
function locatePart(text, wanted) {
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

function pageText() {
  const nodes = [...textNodes(document)].filter((node) => squeeze(node.data) && isShown(node));
  const texts = nodes.map((node) => squeeze(node.data));
  return { nodes, texts, text: texts.join("") };
}

/** The ranges that a text-quote selector names in a `pageText`. */
function findQuote({ nodes, texts, text }, quote) {
  const wanted = squeeze(quote.exact);
  const found = wanted && (locateWhole(text, wanted, quote) ?? locatePart(text, wanted));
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

const paintSheets = new Map();

function paint(name, colour, ranges) {
  if (!paintSheets.has(name)) paintSheets.set(name, new CSSStyleSheet());
  const sheet = paintSheets.get(name);
  sheet.replaceSync(`::highlight(${name}) { background-color: ${colour}; color: #1a1a1a }`);
  CSS.highlights.set(name, new Highlight(...ranges));
  for (const root of ranges.map((range) => range.startContainer.getRootNode())) {
    if (!root.adoptedStyleSheets.includes(sheet)) root.adoptedStyleSheets.push(sheet);
  }
}

function scrollToRange(range) {
  const holder = range.startContainer.parentElement ?? range.startContainer.parentNode.host;
  for (let fold = holder; (fold = fold?.closest("details")); fold = fold.parentElement) {
    fold.open = true;
  }
  holder.scrollIntoView({ block: "center", behavior: "instant" });
  // The holder may be much taller than the window, as a plain text is.
  const top = range.getBoundingClientRect().top - window.innerHeight / 3;
  window.scrollBy({ top, behavior: "instant" });
}

/** Whether a range is visible. Another slide is often laid out, but transparent or aside. */
function isOnScreen(range) {
  let holder = range.startContainer.parentElement ?? range.startContainer.parentNode.host;
  while (holder.parentElement && !holder.getClientRects().length) holder = holder.parentElement;
  const { left, right, top, bottom } = range.getBoundingClientRect();
  const isWithin = right > 0 && bottom > 0 && left < window.innerWidth && top < window.innerHeight;
  return isWithin && holder.checkVisibility({ opacityProperty: true, visibilityProperty: true });
}

/** Seeks the page's player to the time that starts a passage from captions, if there is one. */
function windTo(passage) {
  const [, clock] = /^\[((?:\d+:)?\d+:\d\d)\] /.exec(passage) ?? [];
  const player = clock && document.querySelector("video, audio");
  if (!player) return false;
  player.currentTime = clock.split(":").reduce((seconds, part) => seconds * 60 + Number(part), 0);
  player.scrollIntoView({ block: "center", behavior: "instant" });
  return true;
}

/** Shows any <noscript> that holds the passage. Some pages have their text only there. */
function showNoscriptWith(passage) {
  for (const fallback of document.querySelectorAll("body noscript")) {
    const { body } = new DOMParser().parseFromString(fallback.textContent, "text/html");
    if (squeeze(body.textContent).includes(squeeze(passage))) fallback.replaceWith(...body.childNodes);
  }
}

/** Keeps the passage in view while the page settles, until the reader takes over. */
function showPassage(quote, { mustBeWhole = false } = {}) {
  const deadline = performance.now() + PATIENCE_MS;
  const drawn = performance.now() + DRAWING_MS;
  let shown = null;
  let mayScroll = true;
  for (const type of ["wheel", "pointerdown", "keydown"]) {
    window.addEventListener(type, () => (mayScroll = false), { once: true, capture: true });
  }
  let lastTop = null;
  let isTold = false;
  const attempt = () => {
    const started = performance.now();
    const isIntact = shown?.isWhole && shown.ranges.every((range) => !range.collapsed);
    if (!isIntact) {
      if (!shown && started > drawn) showNoscriptWith(quote.exact);
      shown = findQuote(pageText(), quote);
      if (mustBeWhole && !shown?.isWhole) shown = null;
      if (shown) paint("backtrail-passage", "#ffe066", shown.ranges);
    }
    if (!shown && windTo(quote.exact)) return tellViewer({ hasPassage: true });
    const place = () => Math.round(shown.ranges[0].getBoundingClientRect().top + window.scrollY);
    if (shown && mayScroll && place() !== lastTop) {
      scrollToRange(shown.ranges[0]);
      lastTop = place();
    }
    if (shown && !isTold && (!mayScroll || isOnScreen(shown.ranges[0]))) {
      isTold = true;
      tellViewer({ hasPassage: true });
    }
    const cost = performance.now() - started;
    if (started < deadline) setTimeout(attempt, Math.max(200, cost * 5));
  };
  attempt();
}
