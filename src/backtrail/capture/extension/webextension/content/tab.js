// Follows a document through its views: the page as loaded, then each route that it goes to.
// Only what the browser itself reports counts, never an event that a script made.
//
// A view's identity is `{url, time, route_of, shown, epoch}`. `route_of` is the first view, for all
// later ones. `shown` is when the document was loaded, or last brought back by the Back button.

import { reportToSetUpPage } from "./setup.js";
import { ask } from "./snapshots.js";
import { describeLink } from "./text.js";
import { isWebAddress } from "./urls.js";
import { View } from "./view.js";

const [request] = performance.getEntriesByType("navigation");
// The page's own clock stands still while the machine sleeps.
const origin = Date.now() - performance.now();
const loadedUrl = isWebAddress(request?.name) ? request.name : location.href;
const loadedAt = Math.round(origin + (request?.requestStart ?? 0));

let view = null;
let first;
let shown = loadedAt;
let movedAt = 0;

function begin(url, time, began = time) {
  view?.end();
  const identity = { url, time, route_of: first, shown };
  first ??= identity;
  view = new View(identity, began, () => {
    begin(location.href, movedAt > view.identity.time ? movedAt : Date.now());
  });
}

function listen(target, types, listener) {
  for (const type of types.split(" ")) {
    const options = { capture: true, passive: true };
    target?.addEventListener(type, (event) => event.isTrusted && listener(event), options);
  }
}

function follow(event) {
  const link = event.composedPath().find((node) => node instanceof HTMLAnchorElement);
  if (!link || !isWebAddress(link.protocol)) return;
  const isElsewhere = event.type !== "click" || event.ctrlKey || event.metaKey || event.shiftKey;
  view.click({ ...describeLink(link), new_tab: isElsewhere || link.target === "_blank" });
}

function noteMove() {
  movedAt = Date.now();
  return view.isCurrent; // it notes when the address stopped being its own
}

/** Reports a typed password, so that a page which repeats it can be stored without it. */
function notePassword(event) {
  const [field] = event.composedPath();
  if (field.type === "password" && field.value) ask("typed", { password: field.value });
}

function watchPage() {
  begin(loadedUrl, loadedAt, origin);
  if (request?.responseStatus >= 400) view.stop("an error page");

  listen(window, "pointerdown keydown", () => view.noteInteraction());
  listen(window, "pointerdown pointermove keydown wheel", () => view.readingTimer.noteInput());
  listen(window, "popstate", () => view.noteBackOrForward());
  listen(window, "click auxclick contextmenu", follow);
  listen(window, "change", notePassword);
  listen(window, window.navigation ? "popstate" : "popstate click", noteMove);
  listen(window.navigation, "currententrychange", noteMove);
  listen(document, "visibilitychange", () => view.noteVisibility());
  listen(window, "pagehide", () => view.end());
  listen(window, "pageshow", ({ persisted }) => {
    if (persisted) begin(location.href, (shown = Date.now()));
  });

  chrome.runtime.onMessage.addListener(({ type }, _, answer) => {
    if (type === "forget") view.stop("forgotten earlier");
    if (type === "changed") view.scheduleSnapshot();
    if (type === "moved") view.move();
    const { identity, refusal, isCurrent } = view;
    answer({
      view: identity,
      refusal,
      address: location.href,
      isShown: isCurrent && !document.hidden,
    });
  });
}

/** Reports a PDF or text file. The background gets its bytes, and knows what became of it. */
function reportFile() {
  const identity = { url: loadedUrl, time: loadedAt, shown };
  chrome.runtime.onMessage.addListener((_, __, answer) => answer({ view: identity }));
  ask("file", { view: identity, mediaType: document.contentType, referrer: document.referrer });
}

const start = document.contentType.includes("html") ? watchPage : reportFile;
if (document.prerendering) listen(document, "prerenderingchange", start);
else start();
reportToSetUpPage();
