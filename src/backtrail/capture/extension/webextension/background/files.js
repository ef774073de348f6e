// Gets the files that a snapshot uses, from what the browser already holds.

import { cssAddresses, withoutFragment } from "../content/urls.js";
import { MAX_BODY_BYTES, base64ToText, textToBase64, toBase64 } from "./bytes.js";
import { asUtf8, exchangeOf, isRepeatable, mediaTypeOf } from "./exchanges.js";
import { filesShownIn } from "./mhtml.js";
import { lastPolicy } from "./service.js";
import { recordsScripts } from "./settings.js";
import { askPage, inFrame } from "./tabs.js";
import { isAllowed, sendFiles, sendPage, withoutPrivateReferrer } from "./visits.js";

const AT_ONCE = 20;
const PATIENCE_MS = 10_000;
const FONT_FACE = /@font-face\s*{([^}]*)}/gi;
const WEIGHTS = { normal: "400", bold: "700" };

const mayRepeat = ({ destination }) => ["font", "track"].includes(destination);
const isPicture = ({ destination }) => destination === "image";
const isShown = ({ destination }) => !["script", "empty"].includes(destination);

/** `uses` are `{url, destination, frameId}`. What cannot be had, the archive may hold already. */
export async function sendUsedFiles(load, view, uses) {
  const policy = await lastPolicy();
  const coming = await comingWithTraffic(load);
  const isNew = ({ url }) => !view.files.has(url) && isAllowed(policy, url);
  const runsAgain = view === load.firstView && load.document && (await recordsScripts());
  const all = new Map(uses.map((use) => [use.url, use]));
  const isNeeded = (use) => isShown(use) || (runsAgain && !coming.has(use.url));
  const wanted = [...all.values()].filter((use) => isNew(use) && isNeeded(use));
  // What an earlier route sent need only be named.
  const earlier = [...load.views.values()].filter((each) => each.isStored && !each.refusal);
  const known = wanted.filter(({ url }) => earlier.some(({ files }) => files.has(url)));
  const { lacking = urlsOf(known) } = await sendFiles(load, view, [], urlsOf(known));
  const toRead = wanted.filter((use) => !known.includes(use) || lacking.includes(use.url));

  const read = await readFiles(load, toRead, isNew);
  let rest = toRead.filter(({ url }) => !read.has(url));
  // Data is the answer to one request, so no earlier copy stands in for it.
  for (const { url } of rest) view.files.add(url);
  rest = rest.filter(({ destination }) => destination !== "empty");
  const answer = await sendFiles(load, view, [...read.values()], urlsOf(rest));
  if (!chrome.pageCapture && !answer.skipped) {
    const isWorthAsking = ({ url }) => answer.lacking?.includes(url) && !load.unrepeatable.has(url);
    const fetched = await Promise.all(rest.filter(isWorthAsking).map(fetchAnew));
    await sendFiles(load, view, fetched.filter(Boolean));
  }
}

/** The addresses of the exchanges that wait, but for those whose body the browser had dropped. */
async function comingWithTraffic({ traffic }) {
  const found = await Promise.all(traffic.map(({ exchange, whole }) => whole ?? exchange));
  return new Set(urlsOf(found.filter(Boolean)));
}

const urlsOf = (uses) => uses.map(({ url }) => url);

const isOnShow = async (load) => (await askPage(load.tab)).view?.shown === load.shown;

/** The cache has a file's own bytes and headers, but shows a page only those of its origin. */
async function readFiles(load, uses, isNew) {
  const { origin } = new URL(load.url);
  const isForeign = (use) => isPicture(use) && new URL(use.url).origin !== origin;
  // If the tab must be saved anyway, that brings all pictures at once.
  const later = chrome.pageCapture && uses.some(isForeign) ? uses.filter(isPicture) : [];
  const read = await readCopies(load, later.length ? uses.filter((use) => !isPicture(use)) : uses);
  const isMissing = (use) => isShown(use) && !read.has(use.url);
  if (chrome.pageCapture && uses.some(isMissing) && (await isOnShow(load))) {
    for (const file of await readShown(load, uses.filter(isMissing), isNew))
      read.set(file.url, file);
  }
  return new Map([...read, ...(await readCopies(load, later.filter(isMissing)))]);
}

/** From the cache. Only fonts and captions, which have no effect, may be asked for again. */
async function readCopies(load, uses) {
  const read = new Map();
  for (const [frameId, own] of Map.groupBy(uses, (use) => use.frameId ?? 0)) {
    const { url: frameUrl } = (await frameOf(load.tab, frameId)) ?? {};
    const origin = URL.parse(frameUrl)?.origin;
    const isReadable = (use) =>
      mayRepeat(use) || origin === "null" || new URL(use.url).origin === origin;
    for (let rest = own.filter(isReadable); rest.length; rest = rest.slice(AT_ONCE)) {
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
  }
  return read;
}

const frameOf = (tabId, frameId) =>
  chrome.webNavigation.getFrame({ tabId, frameId }).catch(() => null);

/** A page is not told what another origin's style sheet loads, so those are followed here. */
async function readShown(load, uses, isNew) {
  const shown = await filesShownIn(load.tab);
  const [files, fonts] = [[], []];
  const rest = [...uses];
  for (const { url, frameId = 0 } of rest) {
    const file = shown.get(url);
    if (!shown.delete(url) || file.body.length > (MAX_BODY_BYTES * 4) / 3) continue;
    files.push(file);
    if (file.destination !== "style") continue;
    const css = base64ToText(file.body);
    rest.push(...[...cssAddresses(css, url)].filter(isNew).map((use) => ({ ...use, frameId })));
    if (!css.includes("@font-face")) continue;
    const faces = (await inFrame(load.tab, frameId, "loadedFonts")) ?? [];
    fonts.push(...fontsIn(css, url, faces).map((url) => ({ url, frameId, destination: "font" })));
  }
  return [...files, ...(await readCopies(load, fonts.filter(isNew))).values()];
}

/** The address of each face in `css` that is among those `loaded`. */
export function fontsIn(css, base, loaded) {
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

/** Firefox shows no copy of what it had in memory from before, and that was fit for caching. */
async function fetchAnew({ url, destination }) {
  try {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    const response = await fetch(url, { cache: "force-cache", credentials: "omit", signal });
    const bytes = await response.bytes();
    if (response.status !== 200 || bytes.length > MAX_BODY_BYTES) return null;
    return exchangeOf({ url, destination, response: [...response.headers], body: toBase64(bytes) });
  } catch {
    return null;
  }
}

/** A PDF or a text in a tab of its own. Resolves to whether its bytes could be had. */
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
