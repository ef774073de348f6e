// What the viewer and the script-free copy share: the banner, and what the address asks for.

import { followCitation } from "./citation.js";

const [, kind, value = ""] = /^#(passage|anchor)=(.*)/s.exec(location.hash) ?? [];
const sought = new URLSearchParams(kind === "passage" ? location.hash.slice(1) : "");
const shortcuts = [...document.querySelectorAll("a[aria-keyshortcuts]")];

export const [passage, prefix] = ["passage", "prefix"].map((name) => sought.get(name) ?? "");
/** The page's own fragment. A link by time and address brings it along as it was. */
export const anchor = kind ? (kind === "anchor" ? value : "") : location.hash.slice(1);
export const isRoute = /^[/!]./.test(anchor);
export const press = (key) => shortcuts.find((link) => link.ariaKeyShortcuts === key)?.click();
/** The passage's first words, for a PDF viewer, which finds nothing across a line's end. */
export const firstWords = encodeURIComponent(passage.split(" ").slice(0, 5).join(" "));

export function sayPassageIsAbsent(isAbsent) {
  document.querySelector("#absent").hidden = !isAbsent;
}

/** Resolves once the tab is in front. Until then it runs no transitions, so cannot be judged. */
export async function inForeground() {
  while (document.hidden) {
    await new Promise((done) => document.addEventListener("visibilitychange", done, { once: true }));
  }
}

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

addEventListener("keydown", (event) => {
  if (!event.metaKey && event.ctrlKey === event.altKey) press(event.key);
});
addEventListener("hashchange", () => location.reload());
nameTimes();
followCitation();
for (const link of passage ? document.querySelectorAll(".step[href], .reader, #instead a") : []) {
  link.hash = location.hash;
}
