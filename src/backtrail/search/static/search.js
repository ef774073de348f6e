// Results as you type, and the keys that move through them.

import { fetchDocument, update } from "./fetching.js";

const PAUSE_MILLISECONDS = 90;
const SETTLED_MILLISECONDS = 250;

const form = document.getElementById("search");
const box = form.elements.q;
const found = document.getElementById("found");
let timer;
let underWay;
let reranked; // a document that waits until its results can move
let isDraft = Boolean(history.state?.draft); // whether typing made this entry of the history

const here = () => location.pathname + location.search;

function address() {
  const filled = [...new FormData(form)].filter(([, value]) => value);
  return filled.length ? `/?${new URLSearchParams(filled)}` : "/";
}

async function search() {
  const url = address();
  const { signal } = (underWay = new AbortController());
  const fresh = await fetchDocument(`${url}${url === "/" ? "?" : "&"}rerank=false`, signal);
  if (signal.aborted) return;
  if (fresh) {
    for (const id of ["shortcuts", "found"]) update(document.getElementById(id), fresh);
  } else {
    found.replaceChildren(document.getElementById("outage").content.cloneNode(true));
    found.dataset.live = url;
  }
  const summary = document.getElementById("summary");
  document.getElementById("announcement").textContent = summary?.textContent ?? "";
  timer = setTimeout(settle, SETTLED_MILLISECONDS, url, signal);
}

/**
 * Once typing pauses, updates the address and fetches the reranked results.
 * Any sooner, and the browser's history would fill with half-typed words.
 */
async function settle(url, signal) {
  history.replaceState({ draft: url }, "", url);
  if (!found.hasAttribute("data-provisional")) return;
  const fresh = await fetchDocument(url, signal);
  if (signal.aborted) return;
  reranked = fresh;
  showReranked();
}

function showReranked() {
  if (!reranked || found.matches(":hover, :focus-within")) return;
  update(found, reranked);
  reranked = null;
}

form.addEventListener("input", () => {
  clearTimeout(timer);
  underWay?.abort();
  reranked = null;
  // A new entry, so that Back returns to the search before.
  history[isDraft ? "replaceState" : "pushState"]({ draft: address() }, "");
  isDraft = true;
  sessionStorage.search = address();
  timer = setTimeout(search, PAUSE_MILLISECONDS);
});

form.addEventListener("change", () => {
  if (isDraft) history.replaceState({ draft: address() }, "", address());
});

form.addEventListener("submit", (event) => {
  if (!isDraft) return;
  event.preventDefault();
  clearTimeout(timer);
  underWay?.abort();
  history.replaceState(null, "", address());
  location.reload();
});

found.addEventListener("pointerleave", () => setTimeout(showReranked));
box.addEventListener("focus", showReranked);

form.querySelector(".to-results").addEventListener("click", (event) => {
  event.preventDefault();
  (found.querySelector(".visit-row h2 a, .visit-card > a") ?? box).focus();
});

addEventListener("popstate", ({ state }) => {
  if ((state?.draft ?? here()) !== sessionStorage.search) location.reload();
});

// A result may open in a new tab, which has a session of its own.
for (const type of ["click", "auxclick", "contextmenu"]) {
  found.addEventListener(type, () => (localStorage.search = sessionStorage.search));
}

// "Back to search" is on another origin, which must not know the query, so it links to #last.
const last = sessionStorage.search ?? localStorage.search;
const wanted = location.hash === "#last" ? last : history.state?.draft;
if (wanted && wanted !== here()) location.replace(wanted);
else sessionStorage.search = here();

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.altKey || event.ctrlKey || event.metaKey || event.isComposing) return;
  if (key === "/" && !target.matches("input, select, textarea")) {
    event.preventDefault();
    box.focus();
    box.select();
  }
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  const stops = [box, ...document.querySelectorAll(".visit-row h2 a, .visit-card > a")];
  const next = step && stops.includes(target) && stops[stops.indexOf(target) + step];
  if (next) {
    event.preventDefault();
    next.focus({ preventScroll: true });
    next.closest("li, form").scrollIntoView({ block: "nearest" });
  }
});
