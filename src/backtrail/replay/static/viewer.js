// The viewer. Messages come from the archived page, so none is trusted to be what it claims.

import * as banner from "./banner.js";
import { handleButtons, offer } from "./quoting.js";

const PATIENCE_MS = 15_000; // with a page that never says that it has settled
const FRAMES_MS = 400; // for the page's own frames to find the passage
const MAX_TEXT_LENGTH = 2_000_000;

const { passage, prefix, anchor } = banner;
const frame = document.querySelector("iframe");
const { src: frameUrl, url: visitUrl } = frame.dataset;
const [maySeek, isSnapshot] = ["maySeek", "isSnapshot"].map((name) => name in frame.dataset);
const isPdf = !frame.hasAttribute("sandbox");
const asked = new URLSearchParams(location.search);
const documents = new Map(); // the windows of the page and its frames, with their origins
let highlights = JSON.parse(frame.dataset.highlights);
let routing = JSON.parse(frame.dataset.routing ?? "null"); // where the page's router is to take it
const { position } = history.state ?? {};
let [hasPassage, isChecked, route] = [Boolean(position), false, visitUrl];

const followUrl = (url) => `/follow?url=${encodeURIComponent(url.toWellFormed())}`;
const atAnchor = (url, fragment) => (fragment ? `${url.split("#")[0]}#${fragment}` : url);

async function ask(path, parameters, body) {
  const address = `${path}?${new URLSearchParams(parameters)}`;
  return (await fetch(address, { method: "POST", body })).json();
}

/** Follows a link after the reader's click or key. Where the page goes by itself is an offer. */
function follow(url, newTab) {
  if (routing || !/^https?:\/\//.test(url)) return;
  const address = followUrl(url);
  if (navigator.userActivation.isActive) {
    if (newTab) open(address, "_blank", "noopener");
    else location.assign(address);
  } else if (!newTab) {
    const onward = document.querySelector("#onward");
    Object.assign(onward.querySelector("a"), { href: address, textContent: url });
    onward.hidden = false;
  }
}

/** Switches to a snapshot if this copy does not show what was seen and that one may. */
async function fallBackIfLacking(text) {
  if (isChecked) return;
  isChecked = true;
  await banner.inForeground();
  await new Promise((done) => setTimeout(done, FRAMES_MS));
  const hasMoved = banner.isRoute || document.body.classList.contains("moved");
  if (hasMoved || (passage ? hasPassage : isSnapshot || !maySeek)) return;
  // The reader may have asked for this very copy.
  const { url } = asked.has("recorded") ? {} : await ask("/stand-in", { passage }, text);
  if (passage && hasPassage) return;
  const why = isSnapshot && !asked.has("instead") ? "sought" : "instead";
  if (url) location.replace(`${url}?${why}${location.hash}`);
  else banner.sayPassageIsAbsent(Boolean(passage));
}

/** Follows a change of the page's address, as a single-page app makes for each route. */
async function moveTo(url, isStep) {
  const isReaders = navigator.userActivation.hasBeenActive || banner.isRoute;
  if (routing || !isReaders || URL.parse(url)?.origin !== new URL(visitUrl).origin) return;
  const isClick = isStep && navigator.userActivation.isActive;
  route = url;
  const { isOther, hasVisit } = await ask("/route", { url });
  if (route !== url) return;
  // A snapshot has no scripts to draw the route.
  if (isClick && (hasVisit || (isOther && isSnapshot))) return location.replace(followUrl(url));
  const shown = new URL(isOther ? url : visitUrl);
  const [address, host] = [document.querySelector(".url"), document.querySelector(".url b")];
  const rest = shown.href.slice(shown.href.indexOf(host.textContent) + host.textContent.length);
  address.replaceChildren(host, rest === "/" ? "" : rest);
  address.title = document.querySelector(".live").href = shown.href;
  document.querySelector("#quoting").dataset.route = isOther ? url : "";
  document.body.classList.toggle("moved", isOther);
}

function onMessage(data, origin, source) {
  if (data.ready) {
    documents.set(source, origin);
    // Coming back, the reader's own place counts for more than the passage.
    const place = position ? { position } : { passage, prefix };
    source.postMessage({ ...place, ...(source === frame.contentWindow && routing), highlights }, origin);
  }
  if (data.hasPassage) {
    hasPassage = true;
    banner.sayPassageIsAbsent(false);
  }
  if (data.selected !== undefined) offer(data.selected);
  if (typeof data.follow === "string") follow(data.follow, data.newTab === true);
  if (["[", "]"].includes(data.key) && navigator.userActivation.isActive) banner.press(data.key);
  if (source !== frame.contentWindow) return;
  if (typeof data.settled === "string") fallBackIfLacking(data.settled.slice(0, MAX_TEXT_LENGTH));
  if (typeof data.route === "string") moveTo(data.route, data.isStep === true);
  if (typeof data.isOpen === "boolean" && routing) {
    if (!data.isOpen) return location.replace(`${followUrl(routing.open)}&tried`);
    routing = null;
    frame.classList.remove("waiting");
  }
  if (data.position) history.replaceState({ position: data.position }, "");
}

function start() {
  if (banner.isRoute && !asked.has("open") && !location.hash.startsWith("#anchor=")) {
    return location.replace(followUrl(atAnchor(visitUrl, anchor)));
  }
  // The passage, or pictures that came late, may be in one of the visit's snapshots alone.
  if ((passage || isSnapshot) && maySeek && !location.search) {
    return location.replace(`/seek?${new URLSearchParams({ passage })}${location.hash}`);
  }
  // The browser's own PDF viewer runs no script of ours, but it knows text fragments.
  const words = isPdf && passage && `:~:text=${banner.firstWords.replaceAll("-", "%2D")}`;
  frame.src = atAnchor(frameUrl, words || anchor);
  frame.focus();
  if (banner.isRoute) moveTo(atAnchor(visitUrl, anchor), false);
  if (!isPdf) banner.inForeground().then(() => setTimeout(fallBackIfLacking, PATIENCE_MS, ""));
}

addEventListener("message", ({ data, origin, source }) => {
  if (data && origin.endsWith(`.${location.host}`)) onMessage(data, origin, source);
});
document.querySelector("#onward button").addEventListener("click", ({ currentTarget }) => {
  currentTarget.parentElement.hidden = true;
});
handleButtons((all) => {
  highlights = all;
  for (const [each, origin] of documents) each.postMessage({ highlights, isNew: true }, origin);
});
if (asked.has("instead")) document.querySelector("#instead")?.removeAttribute("hidden");
start();
