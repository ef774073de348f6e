// The files that a page uses, by what it shows and by what the browser says that it loaded.

import { cssAddresses, isWebAddress, withoutFragment } from "./urls.js";

const MAX_LOADED = 10_000;
const FONT = /\.(woff2?|[ot]tf)(\?|$)/i;
const CAPTIONS = /\.(vtt|srt|ttml)(\?|$)|\/timedtext\?|\/bfs\/\w*subtitle\//i;
const DESTINATIONS = { fetch: "empty", xmlhttprequest: "empty", script: "script" };

const loaded = new Map(); // from an address to its latest timing entry
const listeners = new Set();

new PerformanceObserver((list) => {
  for (const entry of list.getEntries()) {
    if (note(entry)) listeners.forEach((each) => each(destinationOf(entry)));
  }
}).observe({ type: "resource", buffered: true });
performance.getEntriesByType("resource").forEach(note);

/** Notes a loaded file. Returns whether it is new and no change of the document announces it. */
function note(entry) {
  const url = withoutFragment(entry.name);
  if (loaded.size >= MAX_LOADED || !isWebAddress(url)) return false;
  const isNew = !loaded.has(url);
  loaded.set(url, entry);
  return isNew && (entry.initiatorType === "css" || isCaptions(entry));
}

/**
 * Calls `listener` with the destination of each new file that CSS or captions load.
 * Returns a function that ends the calls.
 */
export function onFileLoad(listener) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** Collects `{url, destination}`, where a destination is as in Sec-Fetch-Dest. */
export class Uses {
  #destinations = new Map();

  add(reference, destination) {
    const url = withoutFragment(URL.parse(reference, document.baseURI)?.href ?? "");
    const isThisPage = url === withoutFragment(document.baseURI);
    if (isWebAddress(url) && !isThisPage && !this.#destinations.has(url))
      this.#destinations.set(url, destination);
  }

  /** Adds the imports of some CSS, and only those of its files that the browser loaded. */
  addLoadedBy(css) {
    for (const { url, isImport } of cssAddresses(css, document.baseURI)) {
      if (isImport) this.add(url, "style");
      else if (loaded.has(url)) this.add(url, destinationOf(loaded.get(url)));
    }
  }

  /** Adds the files loaded since `time`. Earlier ones are another route's, except fonts. */
  addLoadedSince(time) {
    const start = time - (Date.now() - performance.now());
    for (const [url, entry] of loaded) {
      const destination = destinationOf(entry);
      const { initiatorType } = entry;
      const isFor = initiatorType === "css" || initiatorType in DESTINATIONS || isCaptions(entry);
      if (destination === "font" || (isFor && entry.startTime >= start)) this.add(url, destination);
    }
  }

  list() {
    return [...this.#destinations].map(([url, destination]) => ({ url, destination }));
  }
}

function isCaptions({ name, initiatorType }) {
  return initiatorType === "track" || (DESTINATIONS[initiatorType] === "empty" && CAPTIONS.test(name));
}

function destinationOf(entry) {
  const { name, initiatorType } = entry;
  if (isCaptions(entry)) return "track";
  if (initiatorType in DESTINATIONS) return DESTINATIONS[initiatorType];
  if (FONT.test(name)) return "font";
  return /\.css(\?|$)/i.test(name) ? "style" : "image";
}
