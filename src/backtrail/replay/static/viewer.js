// The banner. Messages come from the archived page, so none is trusted to be what it claims.

import { followCitation } from "./citation.js";
import { handleButtons, offer } from "./quoting.js";

const frame = document.querySelector("iframe");
const frameUrl = frame.dataset.src;
const [, wish, wished = ""] = /^#(passage|anchor)=(.*)/s.exec(location.hash) ?? [];
const sought = new URLSearchParams(wish === "passage" ? location.hash.slice(1) : "");
const [passage, prefix] = ["passage", "prefix"].map((name) => sought.get(name) ?? "");
let highlights = JSON.parse(frame.dataset.highlights);
const documents = new Map(); // the windows of the page and its frames, with their origins

function nameTimes() {
  const format = new Intl.DateTimeFormat(undefined, {
    year: "numeric",
    month: "short",
    day: "numeric",
    hour: "numeric",
    minute: "2-digit",
  });
  const exact = new Intl.DateTimeFormat(undefined, { dateStyle: "full", timeStyle: "long" });
  for (const time of document.querySelectorAll("time")) {
    time.textContent = format.format(new Date(time.dateTime));
    time.title = exact.format(new Date(time.dateTime));
  }
}

function frameFragment() {
  if (wish === "anchor") return `#${wished}`;
  if (!passage || frame.hasAttribute("sandbox")) return "";
  // The browser's own PDF viewer runs no script of ours, but it knows text fragments.
  const words = passage.split(" ").slice(0, 5).join(" ");
  return `#:~:text=${encodeURIComponent(words).replaceAll("-", "%2D")}`;
}

/** Only the reader's click or key leaves the page. Where it wants to go by itself is an offer. */
function follow(url, newTab) {
  if (!/^https?:\/\//.test(url)) return;
  const address = `/follow?url=${encodeURIComponent(url.toWellFormed())}`;
  if (navigator.userActivation.isActive) {
    if (newTab) open(address, "_blank", "noopener");
    else location.assign(address);
  } else if (!newTab) {
    const onward = document.querySelector("#onward");
    Object.assign(onward.querySelector("a"), { href: address, textContent: url });
    onward.hidden = false;
  }
}

const shortcuts = [...document.querySelectorAll("a[aria-keyshortcuts]")];
const press = (key) => shortcuts.find((link) => link.ariaKeyShortcuts === key)?.click();

addEventListener("message", ({ data, origin, source }) => {
  if (!origin.endsWith(`.${location.host}`)) return;
  if (data?.ready) {
    documents.set(source, origin);
    source.postMessage({ passage, prefix, highlights }, origin);
  }
  if (data?.selected !== undefined) offer(data.selected);
  if (typeof data?.follow === "string") follow(data.follow, data.newTab === true);
  if (["[", "]"].includes(data?.key) && navigator.userActivation.isActive) press(data.key);
});
addEventListener("keydown", (event) => {
  if (!event.metaKey && event.ctrlKey === event.altKey) press(event.key);
});
addEventListener("hashchange", () => location.reload());
document.querySelector("#onward button").addEventListener("click", ({ currentTarget }) => {
  currentTarget.parentElement.hidden = true;
});

handleButtons((all) => {
  highlights = all;
  for (const [each, origin] of documents) each.postMessage({ highlights, isNew: true }, origin);
});

nameTimes();
followCitation();
if (passage) for (const link of document.querySelectorAll(".step[href]")) link.hash = location.hash;
if ((passage || "isSnapshot" in frame.dataset) && "maySeek" in frame.dataset && !location.search) {
  // The passage, or pictures that came late, may be in one of the visit's snapshots alone.
  location.replace(`/seek?${new URLSearchParams({ passage })}${location.hash}`);
} else frame.src = frameFragment() ? frameUrl.split("#")[0] + frameFragment() : frameUrl;
frame.focus();
