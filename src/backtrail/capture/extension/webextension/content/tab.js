// Follows a document through its views: the page as loaded, then each route that it goes to.
// Only what the browser itself reports counts, never an event that a script made.

import { describeLink } from "./text.js";
import { View } from "./view.js";

const [request] = performance.getEntriesByType("navigation");
// The page's own clock stands still while the machine sleeps.
const origin = Date.now() - performance.now();

let view = null;
let load; // the first view: the request for this document
let movedAt = 0;

function begin(url, time, began = time) {
  view?.end();
  const identity = { url, time: Math.round(time), route_of: load };
  load ??= identity;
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
  if (!link || !/^https?:$/.test(link.protocol)) return;
  const isElsewhere = event.type !== "click" || event.ctrlKey || event.metaKey || event.shiftKey;
  view.click({ ...describeLink(link), new_tab: isElsewhere || link.target === "_blank" });
}

function watch() {
  const loaded = /^https?:/.test(request?.name) ? request.name : location.href;
  begin(loaded, origin + (request?.requestStart ?? 0), origin);
  if (request?.responseStatus >= 400) view.stop("an error page");

  listen(window, "pointerdown keydown", () => view.touch());
  listen(window, "pointerdown pointermove keydown wheel", () => view.attention.stir());
  listen(window, "popstate", () => view.traverse());
  listen(window, "click auxclick contextmenu", follow);
  listen(window, window.navigation ? "popstate" : "popstate click", () => (movedAt = Date.now()));
  listen(window.navigation, "currententrychange", () => (movedAt = Date.now()));
  listen(document, "visibilitychange", () => view.turn());
  listen(window, "pagehide", () => view.end());
  listen(window, "pageshow", ({ persisted }) => persisted && begin(location.href, Date.now()));

  chrome.runtime.onMessage.addListener(({ type }, _, answer) => {
    if (type === "forget") view.stop("forgotten earlier");
    const { identity, refusal, isCurrent } = view;
    answer({
      view: identity,
      refusal,
      address: location.href,
      isShown: isCurrent && !document.hidden,
    });
  });
}

if (document.contentType.includes("html")) {
  if (document.prerendering) listen(document, "prerenderingchange", watch);
  else watch();
}
