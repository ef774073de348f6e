// Gets the files that a snapshot uses, from what the browser already holds.

import { cssAddresses, withoutFragment } from "../content/urls.js";
import { MAX_BODY_BYTES, base64ToText, textToBase64 } from "./bytes.js";
import { asUtf8, exchangeOf, isRepeatable, mediaTypeOf } from "./exchanges.js";
import { filesShownIn } from "./mhtml.js";
import { lastPolicy } from "./service.js";
import { recordsScripts } from "./settings.js";
import { askPage, inFrame } from "./tabs.js";
import { isAllowed, sendFiles, sendPage, withoutPrivateReferrer } from "./visits.js";

const AT_ONCE = 20;
const TIMEOUT_MS = 10_000;
const FONT_FACE = /@font-face\s*{([^}]*)}/gi;
const WEIGHTS = { normal: "400", bold: "700" };

const mayRepeat = ({ destination }) => ["font", "track"].includes(destination);
const isPicture = ({ destination }) => destination === "image";
const isShown = ({ destination }) => !["script", "empty"].includes(destination);

/**
 * Sends the files that a snapshot uses.
 * `documents` are the page and its frames, each `{frameId, within, uses: [{url, destination}]}`.
 */
export async function sendUsedFiles(load, view, documents) {
  let shown; // saving the tab once brings the files of all its frames
  const shownFiles = () => (shown ??= filesShownIn(load.tab));
  for (const each of documents) await sendFilesOf(load, view, { ...each, shownFiles });
}

/** Sends one document's files, and names those it cannot read: the archive may hold them. */
async function sendFilesOf(load, view, frame) {
  const { within, uses } = frame;
  const send = (exchanges, cached) => sendFiles(load, view, within, exchanges, cached);
  const policy = await lastPolicy();
  const coming = await comingWithTraffic(load);
  const isNew = ({ url }) => !view.files.has(url, within) && isAllowed(policy, url);
  const runsAgain = view === load.firstView && load.document && (await recordsScripts());
  const isNeeded = (use) => isShown(use) || (runsAgain && !coming.has(use.url));
  const wanted = uses.filter((use) => isNew(use) && isNeeded(use));
  // What an earlier route or another frame sent need only be named.
  const earlier = [...load.views.values()].filter((each) => each.isStored && !each.refusal);
  const known = wanted.filter(({ url }) => earlier.some(({ files }) => files.hasAnywhere(url)));
  const { lacking = urlsOf(known) } = await send([], urlsOf(known));
  const toRead = wanted.filter((use) => !known.includes(use) || lacking.includes(use.url));
  if (!toRead.length) return;

  const read = await readFiles(load, frame, toRead, isNew);
  let rest = toRead.filter(({ url }) => !read.has(url));
  // Data is the answer to one request, so no earlier copy stands in for it.
  for (const { url } of rest) view.files.add(url, within);
  rest = rest.filter(({ destination }) => destination !== "empty");
  const answer = await send([...read.values()], urlsOf(rest));
  if (!chrome.pageCapture && !answer.skipped) {
    const isWorthAsking = ({ url }) => answer.lacking?.includes(url) && !load.unrepeatable.has(url);
    const fetched = await Promise.all(rest.filter(isWorthAsking).map(fetchAnew));
    await send(fetched.filter(Boolean));
  }
}

/** The addresses of the exchanges that wait, but for those whose body the browser had dropped. */
async function comingWithTraffic({ traffic }) {
  const found = await Promise.all(traffic.map(({ exchange, whole }) => whole ?? exchange));
  return new Set(urlsOf(found.filter(Boolean)));
}

const urlsOf = (uses) => uses.map(({ url }) => url);

const isOnShow = async (load) => (await askPage(load.tab)).view?.shown === load.shown;

/**
 * Reads files from the cache, or else from the saved tab.
 * The cache has a file's own bytes and headers, but shows a page only those of its origin.
 */
async function readFiles(load, frame, uses, isNew) {
  const { origin } = new URL(load.url);
  const isForeign = (use) => isPicture(use) && new URL(use.url).origin !== origin;
  // If the tab must be saved anyway, that brings all pictures at once.
  const later = chrome.pageCapture && uses.some(isForeign) ? uses.filter(isPicture) : [];
  const first = later.length ? uses.filter((use) => !isPicture(use)) : uses;
  const read = await readCopies(load, frame, first);
  const isMissing = (use) => isShown(use) && !read.has(use.url);
  if (chrome.pageCapture && uses.some(isMissing) && (await isOnShow(load))) {
    for (const file of await readShown(load, frame, uses.filter(isMissing), isNew))
      read.set(file.url, file);
  }
  return new Map([...read, ...(await readCopies(load, frame, later.filter(isMissing)))]);
}

/**
 * Reads files from a frame's cache.
 * Only fonts and captions, which have no effect, may be asked for again.
 */
async function readCopies(load, { frameId }, uses) {
  const read = new Map();
  if (!uses.length) return read;
  const origin = URL.parse((await frameOf(load.tab, frameId))?.url)?.origin;
  const isReadable = (use) =>
    mayRepeat(use) || origin === "null" || new URL(use.url).origin === origin;
  for (let rest = uses.filter(isReadable); rest.length; rest = rest.slice(AT_ONCE)) {
    const some = rest.slice(0, AT_ONCE);
    for (const { url } of some) load.asked.add(url);
    const asked = some.map((use) => ({ url: use.url, mayRepeat: mayRepeat(use) }));
    const copies = (await inFrame(load.tab, frameId, "readCopies", asked)) ?? [];
    for (const [index, copy] of copies.entries()) {
      const { url, destination } = some[index];
      if (copy)
        read.set(url, exchangeOf({ url, destination, response: copy.headers, body: copy.body }));
    }
  }
  return read;
}

const frameOf = (tabId, frameId) =>
  chrome.webNavigation.getFrame({ tabId, frameId }).catch(() => null);

/**
 * Takes files from the saved tab, with those that its style sheets name.
 * A page is not told what another origin's style sheet loads.
 */
async function readShown(load, frame, uses, isNew) {
  const shown = await frame.shownFiles();
  const [files, fonts] = [[], []];
  const urls = new Set(urlsOf(uses));
  for (const url of urls) {
    const file = shown.get(url);
    if (!file || file.body.length > (MAX_BODY_BYTES * 4) / 3) continue;
    files.push({ ...file, time: Date.now() }); // apart from another frame's, which may be erased
    if (file.destination !== "style") continue;
    const css = base64ToText(file.body);
    for (const use of cssAddresses(css, url)) if (isNew(use)) urls.add(use.url);
    if (!css.includes("@font-face")) continue;
    const faces = (await inFrame(load.tab, frame.frameId, "loadedFonts")) ?? [];
    fonts.push(...fontsIn(css, url, faces).map((url) => ({ url, destination: "font" })));
  }
  return [...files, ...(await readCopies(load, frame, fonts.filter(isNew))).values()];
}

/** The address of each face in `css` that is among those `loaded`. */
function fontsIn(css, base, loaded) {
  const nameOf = ({ family, weight, style, unicodeRange }) =>
    [
      family.replace(/["']/g, ""),
      WEIGHTS[weight || "normal"] ?? weight,
      style || "normal",
      (unicodeRange || "U+0-10FFFF").replace(/\s|(?<=[+-])0+(?=\w)/g, ""),
    ]
      .join()
      .toLowerCase();
  const names = new Set(loaded.map(nameOf));
  return [...css.matchAll(FONT_FACE)].flatMap(([, rule]) => {
    const value = (name) => new RegExp(`${name}\\s*:\\s*([^;]*)`, "i").exec(rule)?.[1].trim() ?? "";
    const [family, weight, style] = ["family", "weight", "style"].map((n) => value(`font-${n}`));
    if (!names.has(nameOf({ family, weight, style, unicodeRange: value("unicode-range") })))
      return [];
    const sources = [...cssAddresses(rule, base)].map(({ url }) => url);
    return sources.filter((url) => !/\.(eot|svg)(\?|$)/i.test(url)).slice(0, 1);
  });
}

/** Fetches a cacheable file again, since Firefox shows no copy of what it had in memory. */
async function fetchAnew({ url, destination }) {
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const response = await fetch(url, { cache: "force-cache", credentials: "omit", signal });
    const bytes = await response.bytes();
    if (response.status !== 200 || bytes.length > MAX_BODY_BYTES) return null;
    return exchangeOf({ url, destination, response: [...response.headers], body: bytes.toBase64() });
  } catch {
    return null;
  }
}

/** Sends a PDF or text that fills a tab. Resolves to whether its bytes could be had. */
export async function sendShownFile(load, view, mediaType) {
  const url = withoutFragment(load.url);
  const response = [["Content-Type", mediaType]];
  const head = load.head ?? exchangeOf({ url, destination: "document", response });
  let exchange = null;
  if (mediaType === "application/pdf") {
    load.asked.add(url);
    const mayRepeat = Boolean(load.head) && isRepeatable(head);
    const copy =
      head.method === "GET" && (await inFrame(load.tab, 0, "readCopy", { url, mayRepeat }));
    if (copy && mediaTypeOf({ response_headers: copy.headers }) === mediaType)
      exchange = { ...head, body: copy.body };
  } else {
    const text = await inFrame(load.tab, 0, "shownText");
    const body = text && textToBase64(text);
    if (body && (await isOnShow(load))) exchange = { ...asUtf8(head, mediaType), body };
  }
  if (!exchange) return false;
  const whole = withoutPrivateReferrer(load, { ...exchange, status: 200 });
  await sendPage(load, view, { kind: "document", exchange: whole });
  return true;
}
