// The script-free copy. Nothing runs in its frame, so this reaches in to show passages.

import { passagesIn } from "/passages.js";

import * as banner from "./banner.js";
import { handleButtons, offer } from "./quoting.js";

const SETTLING_MS = 500;

const { passage, prefix, anchor } = banner;
const frame = document.querySelector("iframe");
const { visit, url, open } = frame.dataset;
const { top } = history.state ?? {};
let highlights = JSON.parse(frame.dataset.highlights);
let [inside, hasPassage] = [null, false];

function onMessage(message) {
  if (message.selected !== undefined) offer(message.selected);
  if (!message.hasPassage) return;
  hasPassage = true;
  banner.sayPassageIsAbsent(false);
}

async function load(snapshot) {
  // After Back, the browser loads the frame's last address by itself. This one must differ from it.
  const query = `?${new URLSearchParams({ snapshot, open, load: Date.now() })}`;
  const page = frame.contentWindow;
  page.location.replace(`/copy/${visit}/page${query}${anchor && `#${anchor}`}`);
  do await new Promise((done) => frame.addEventListener("load", done, { once: true }));
  while (page.location.search !== query);
  if (open && !page.document.body.hasChildNodes()) {
    return location.replace(`/follow/${visit}?${new URLSearchParams({ url: open, tried: "" })}`);
  }
  inside = passagesIn(page, onMessage);
  inside.showHighlights(highlights);
  page.addEventListener("selectionchange", inside.tellSelection, true);
  page.addEventListener("click", () => history.replaceState({ top: page.scrollY }, ""), true);
  if (top !== undefined) page.scrollTo({ top, behavior: "instant" });
  else if (passage) inside.showPassage({ exact: passage, prefix });
}

/** Tries each snapshot that has the passage, until one has it on display. */
async function showPassage() {
  const body = new URLSearchParams({ passage });
  const holders = await (await fetch(`/copy/${visit}/holders`, { method: "POST", body })).json();
  for (const holder of holders) {
    await load(holder);
    await banner.inForeground();
    await new Promise((done) => setTimeout(done, SETTLING_MS));
    if (hasPassage || top !== undefined) return;
  }
  banner.sayPassageIsAbsent(true);
}

handleButtons((all) => inside?.showHighlights((highlights = all), true));
if (banner.isRoute && !open) {
  const route = `${url.split("#")[0]}#${anchor}`;
  location.replace(`/follow/${visit}?${new URLSearchParams({ url: route })}`);
} else if (!frame.hasAttribute("sandbox")) {
  frame.src = `/copy/${visit}/page#${passage ? `search=${banner.firstWords}&phrase=true` : anchor}`;
} else if (passage && !open) showPassage();
else load("");
frame.focus();
