// Highlighting and quoting in the reader view.

import { handleButtons, offer } from "./quoting.js";

const CONTEXT = 32;
const article = document.querySelector("article");

document.addEventListener("selectionchange", () => {
  const selection = getSelection();
  const range = selection.rangeCount ? selection.getRangeAt(0) : null;
  if (!range?.intersectsNode(article)) return offer(null);
  const [before, after] = [new Range(), new Range()];
  for (const each of [before, after]) each.selectNodeContents(article);
  before.setEnd(range.startContainer, range.startOffset);
  after.setStart(range.endContainer, range.endOffset);
  offer({
    exact: String(selection),
    prefix: String(before).slice(-CONTEXT),
    suffix: String(after).slice(0, CONTEXT),
  });
});

handleButtons(() => location.reload());
