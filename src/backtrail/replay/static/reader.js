// The passage, highlighting and quoting in the reader view.

import { passagesIn } from "/passages.js";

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

const sought = new URLSearchParams(location.hash.slice(1));
if (sought.get("passage")) {
  for (const link of document.querySelectorAll(".full")) link.hash = location.hash;
  // Coming back, the reader's own place counts for more.
  if (performance.getEntriesByType("navigation")[0].type === "navigate") {
    const absent = document.querySelector("#absent");
    absent.hidden = false;
    const { showPassage } = passagesIn(window, () => (absent.hidden = true));
    showPassage({ exact: sought.get("passage"), prefix: sought.get("prefix") ?? "" });
  }
}
