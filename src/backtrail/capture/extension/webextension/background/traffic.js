// With scripts recorded: gives each of a document's exchanges to the view that it was for.
// Bodies are read and sent once requests pause, so that the page has the machine while it loads.

import { isWebAddress } from "../content/urls.js";
import { mediaTypeOf } from "./exchanges.js";
import { updateIcons } from "./icon.js";
import { isPaused, refusal, skipReason } from "./rules.js";
import { lastPolicy } from "./service.js";
import { isOwn } from "./tabs.js";
import { isAllowed, sendFiles, sendPage, withoutPrivateReferrer } from "./visits.js";

const QUIET_MS = 400;
const MAX_WAIT_MS = 3000;
// An app fetches a route's data first, and changes its address within this time of getting it.
const ROUTING_MS = 300;
const NEW_VIEW_MS = 2000; // from a change of address to the text that makes it a page
const MAX_WAITING = 5000;
const PAGE_TYPE = /html$|json$|^application\/pdf$|^text\/(plain|markdown)$/;

const UNDECIDED = Symbol("it may be for a route that has yet to show");

const timers = new WeakMap();

const isFrame = ({ exchange }) => exchange.destination === "iframe";

export const isPageType = (mediaType) => PAGE_TYPE.test(mediaType);

/** Whether a request is worth watching, as far as can be told at once. */
export function mayRecord(load, url, policy) {
  if (!policy || !isAllowed(policy, url)) return false;
  const address = load.addressAt(Date.now());
  return !refusal(policy, { url: address, time: load.time }, policy.epoch);
}

/**
 * Queues an exchange, to be sent once requests pause. `read` resolves to the exchange with its
 * body, or to nothing, and is called at most once. `within` are as `frames.js` describes them, and
 * `address` is that of the document that asked.
 */
export function addExchange(load, exchange, read, { within = [], address } = {}) {
  const isOurs = exchange.destination === "empty" && load.asked.delete(exchange.url);
  if (isOurs || load.traffic.length >= MAX_WAITING) return;
  const endsAt = Date.now() + ROUTING_MS;
  const usedAt = exchange.destination === "empty" ? endsAt : exchange.time + ROUTING_MS;
  load.traffic.push({ exchange, read, within, address, usedAt, endsAt, whole: null });
  if (load.readsAtOnce) readBodies(load, load.traffic.slice(-1));
  schedule(load);
}

/** Gives a load its document. `whole` is a promise of that with its body, or of nothing. */
export function addDocument(load, whole) {
  load.document = whole;
  // No content script speaks for a file in Firefox.
  Promise.all([whole, load.commit.promise]).then(
    ([found]) => found && !/html/.test(mediaTypeOf(found)) && sendDocument(load),
  );
}

function schedule(load) {
  const { timer, since = Date.now() } = timers.get(load) ?? {};
  clearTimeout(timer);
  const delay = Math.min(QUIET_MS, since + MAX_WAIT_MS - Date.now());
  timers.set(load, { since, timer: setTimeout(() => sendTraffic(load), delay) });
}

/** Reads bodies at once from now on, since they go when the tab closes or moves on. */
export function readFromNowOn(load) {
  load.readsAtOnce = true;
  readBodies(load, load.traffic);
}

async function readBodies(load, entries) {
  const policy = await lastPolicy();
  for (const each of entries) {
    if (!each.whole && isWanted(load, each, policy)) each.whole = each.read().catch(() => null);
  }
}

/** Whether to record an exchange: not if any page or frame that it may be for is skipped. */
function isWanted(load, { exchange, within, address, usedAt, endsAt }, policy) {
  if (!policy || isPaused(policy) || load.viewAt(usedAt)?.refusal) return false;
  const moves = load.moves.filter(({ time }) => time > exchange.time && time <= endsAt);
  const pages = [load.addressAt(exchange.time), address, ...moves.map(({ url }) => url), ...within];
  return (
    isAllowed(policy, exchange.url, mediaTypeOf(exchange)) &&
    ![...new Set(pages)].some((url) => isWebAddress(url) && skipReason(policy, url))
  );
}

/** Sends all that has a stored view to go with. The rest waits for one. */
export async function sendTraffic(load) {
  clearTimeout(timers.get(load)?.timer);
  timers.delete(load);
  const policy = await lastPolicy();
  load.traffic = load.traffic.filter((each) => isWanted(load, each, policy));
  await readBodies(load, [...load.traffic]);
  const byView = Map.groupBy(load.traffic, (each) => each.whole && viewFor(load, each));
  load.traffic = [];
  const ready = [];
  for (const [view, entries] of byView) {
    if (view?.isStored) ready.push(...byFrame(entries).map((batch) => [view, batch]));
    else load.traffic.push(...entries);
    if (view === UNDECIDED) schedule(load);
  }
  for (const [view, entries] of ready)
    for (const { exchange, within } of entries) view.files.add(exchange.url, within);
  for (const [view, entries] of ready) {
    const [{ within }] = entries;
    const exchanges = [];
    for (const whole of await Promise.all(entries.map((each) => each.whole))) {
      if (whole && !(await isOwn(whole.url))) exchanges.push(whole);
    }
    const read = new Set(exchanges.map(({ url }) => url));
    for (const { exchange } of entries)
      if (!read.has(exchange.url)) view.files.delete(exchange.url, within);
    await sendFiles(load, view, within, exchanges);
  }
}

/**
 * Groups entries by frame.
 * Frames' documents go first, so that the files of a refused one need not be erased.
 */
function byFrame(entries) {
  const ordered = entries.toSorted((a, b) => isFrame(b) - isFrame(a));
  return [...Map.groupBy(ordered, ({ within }) => within.join(" ")).values()];
}

function viewFor(load, { usedAt, endsAt }) {
  const view = load.viewAt(usedAt);
  const move = load.moves.findLast(({ time }) => time <= usedAt);
  if (!load.isOver && endsAt > Date.now()) return UNDECIDED;
  if (!move) return view;
  const routed = [...load.views.values()].find(
    ({ identity }) =>
      identity.url === move.url && Math.abs(identity.time - move.time) < NEW_VIEW_MS,
  );
  const mayYetShow = !load.isOver && move.time + NEW_VIEW_MS > Date.now();
  const owner = routed ?? (mayYetShow ? UNDECIDED : view);
  // A route that was left before its snapshot was never a page of its own.
  return load.isOver && owner && !owner.isStored && !owner.refusal ? load.firstView : owner;
}

/** Sends the document once, before any snapshot, so that the visit is the page as served. */
export function sendDocument(load) {
  if (!load.document) return Promise.resolve();
  return (load.sentDocument ??= load.document.then(async (whole) => {
    if (!whole?.body || whole.truncated || ![200, 203].includes(whole.status)) return;
    const view = load.firstView ?? load.view({ url: load.url, time: whole.time });
    load.shown ??= view.identity.time;
    const exchange = withoutPrivateReferrer(load, whole);
    if (!view.isStored) await sendPage(load, view, { kind: "document", exchange });
    updateIcons();
  }));
}

/** Sends what is left of a load whose tab has moved on or closed. */
export async function endLoad(load) {
  if (load.isOver) return;
  load.isOver = true;
  if (load.reports.has("navigation")) await sendDocument(load); // or it was never shown
  await sendTraffic(load);
  Object.assign(load, { document: null, traffic: [] });
}
