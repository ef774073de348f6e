// Shows the reader's highlights, and tells the viewer what they select.

const QUOTE_CONTEXT = 32;
let highlights = [];

function paintHighlights() {
  const page = pageText();
  const found = highlights.map((quote) => findQuote(page, quote)).filter((each) => each?.isWhole);
  const ranges = found.flatMap((each) => each.ranges);
  paint("backtrail-highlight", "#c8f0c0", ranges);
  return found.length === highlights.length ? ranges : null;
}

/** Paints the highlights, and again whenever scripts draw their passages late or anew. */
function keepHighlighted() {
  let ranges = null;
  let timer = null;
  const repaint = () => {
    const started = performance.now();
    if (!ranges || ranges.some((range) => range.collapsed)) ranges = paintHighlights();
    return Math.max(500, (performance.now() - started) * 10);
  };
  let pause = repaint();
  const observer = new MutationObserver(() => {
    timer ??= setTimeout(() => {
      timer = null;
      pause = repaint();
    }, pause);
  });
  observer.observe(document, { childList: true, characterData: true, subtree: true });
  return observer;
}

let highlightObserver = null;
function showHighlights(all, isNew) {
  highlights = all;
  if (isNew) window.getSelection().removeAllRanges();
  highlightObserver?.disconnect();
  highlightObserver = highlights.length ? keepHighlighted() : null;
}

function tellSelection() {
  const selection = window.getSelection();
  const exact = String(selection);
  if (!exact || !selection.rangeCount) return tellViewer({ selected: null });
  const range = selection.getRangeAt(0);
  const [before, after] = [new Range(), new Range()];
  const holder = range.commonAncestorContainer;
  const around = holder.parentElement?.parentElement ?? holder;
  for (const each of [before, after]) each.selectNodeContents(around);
  before.setEnd(range.startContainer, range.startOffset);
  after.setStart(range.endContainer, range.endOffset);
  const prefix = String(before).slice(-QUOTE_CONTEXT);
  tellViewer({ selected: { exact, prefix, suffix: String(after).slice(0, QUOTE_CONTEXT) } });
}
