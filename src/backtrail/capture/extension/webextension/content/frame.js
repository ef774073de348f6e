// What the background has a frame do, the top one included, once the rules allow reading it.

import { placeOf, snapshotMarkup } from "./markup.js";
import { asDataUrl } from "./pictures.js";
import { ask } from "./snapshots.js";
import { onFileLoad } from "./uses.js";

const MAX_BODY_BYTES = 2 ** 25;
const TIMEOUT_MS = 10_000;
// An advertisement never stops changing, so further changes are reported ever later.
const PROMPT_CHANGES = 5;
const DELAY_GROWTH = 4;

let changes = 0;
let watching = null;
let timer = null;

// An embedded player loads its captions when it is started.
onFileLoad((destination) => destination === "track" && window !== top && ask("frameChanged"));

/** Snapshots this frame. Resolves to null for one that nobody can see. */
export async function snapshotFrame() {
  if (!document.contentType.includes("html")) return null;
  if (innerWidth <= 1 || innerHeight <= 1) {
    addEventListener("resize", report, { once: true });
    return null;
  }
  reportNextChange();
  const { parts, uses } = await snapshotMarkup(0);
  const loadedFrom = performance.getEntriesByType("navigation")[0]?.name;
  const place = placeOf(window, parent);
  return { html: parts.join(""), uses, url: location.href, loadedFrom, place };
}

function reportNextChange() {
  if (watching) return;
  watching = new MutationObserver(noteChange);
  watching.observe(document, { subtree: true, childList: true, characterData: true });
  document.addEventListener("load", noteChange, true);
  addEventListener("pointerdown", noteUse, true);
}

function noteChange() {
  watching.disconnect();
  document.removeEventListener("load", noteChange, true);
  const excess = changes++ - PROMPT_CHANGES;
  timer = setTimeout(report, excess < 0 ? 0 : 1000 * DELAY_GROWTH ** Math.min(excess, 6));
}

/** Resets the delay when the reader uses the frame, so that its changes are reported at once. */
function noteUse({ isTrusted }) {
  if (isTrusted) changes = 0;
  if (isTrusted && timer) report();
}

function report() {
  clearTimeout(timer);
  if (timer) watching = timer = null;
  ask("frameChanged");
}

/**
 * `{url, headers, body}` from the cache that this frame filled, or null. No request leaves the
 * browser unless `mayRepeat`. The browser then asks again for what its cache lacks.
 */
export async function readCopy({ url, mayRepeat }) {
  const way = mayRepeat
    ? { cache: "force-cache" }
    : { cache: "only-if-cached", mode: "same-origin" };
  try {
    const signal = AbortSignal.timeout(mayRepeat ? 6 * TIMEOUT_MS : TIMEOUT_MS);
    const response = await fetch(url, { ...way, signal, priority: "low" });
    const data =
      response.status === 200 && (await asDataUrl(await response.blob(), MAX_BODY_BYTES));
    if (!data) return null;
    const headers = [];
    response.headers.forEach((value, name) => headers.push([name, value]));
    return { url, headers, body: data.slice(data.lastIndexOf(",") + 1) };
  } catch {
    return null;
  }
}

export const readCopies = (wanted) => Promise.all(wanted.map(readCopy));

export function loadedFonts() {
  const faces = [];
  document.fonts.forEach(({ status, family, weight, style, unicodeRange }) => {
    if (status === "loaded") faces.push({ family, weight, style, unicodeRange });
  });
  return faces;
}

/** The text of a text file, which the browser shows as a document with one element. */
export const shownText = () => document.querySelector("body > pre")?.textContent ?? null;
