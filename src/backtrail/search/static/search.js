// Results as you type, and the keys that move through them.

import { fetchDocument, update } from "./fetching.js";

const PAUSE_MILLISECONDS = 90;

const form = document.getElementById("search");
const box = form.elements.q;
let timer;
let underWay;

function address() {
  const filled = [...new FormData(form)].filter(([, value]) => value);
  return filled.length ? `/?${new URLSearchParams(filled)}` : "/";
}

async function search() {
  underWay?.abort();
  underWay = new AbortController();
  const fresh = await fetchDocument(address(), underWay.signal);
  if (!fresh) return;
  for (const id of ["shortcuts", "found"]) update(document.getElementById(id), fresh);
  const summary = document.getElementById("summary");
  document.getElementById("announcement").textContent = summary?.textContent ?? "";
}

form.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(search, PAUSE_MILLISECONDS);
});

// Not at each key, or the browser's history would fill with half-typed words.
form.addEventListener("change", () => history.replaceState(null, "", address()));

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.altKey || event.ctrlKey || event.metaKey || event.isComposing) return;
  if (key === "/" && !target.matches("input, select, textarea")) {
    event.preventDefault();
    box.focus();
    box.select();
  }
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  const stops = [box, ...document.querySelectorAll(".waypoint h2 a, .postcard > a")];
  const next = step && stops.includes(target) && stops[stops.indexOf(target) + step];
  if (next) {
    event.preventDefault();
    next.focus({ preventScroll: true });
    next.closest("li, form").scrollIntoView({ block: "nearest" });
  }
});
