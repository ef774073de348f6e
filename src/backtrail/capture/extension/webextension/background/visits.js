// Sends what belongs to a view, if the rules, the pause and Backtrail's own verdicts allow it.

import { MAX_URL_LENGTH, mediaTypeOf } from "./exchanges.js";
import { cookiesFor } from "./hidden-headers.js";
import { navigationOf } from "./navigation.js";
import { deliver } from "./outbox.js";
import { refusal, skipReason } from "./rules.js";
import { refreshPolicy } from "./service.js";
import { isOwn } from "./tabs.js";

const BATCH_LENGTH = 2 ** 22;

/** Why a view is not recorded; empty if it is. */
export async function refusalOf(load, view, policy) {
  if (!policy) return "not paired";
  if (await isOwn(view.identity.url)) return "part of Backtrail";
  return view.refusal || (await load.verdict) || refusal(policy, view.identity, await load.epoch());
}

/**
 * Sends a capture unless its view is refused.
 * Resolves to Backtrail's answer, in which `skipped` says why the view is not recorded.
 */
export async function sendFor(load, view, capture, cookies = null) {
  const time = Date.now();
  const skipped = await refusalOf(load, view, await refreshPolicy());
  // Files come with the cookies of their own requests, or just after a snapshot.
  const showsText = !["files", "screenshot"].includes(capture.kind);
  if (!skipped && showsText) load.secrets.add(cookies ?? (await cookiesFor(view.identity.url)));
  const secrets = load.secrets.for(view.identity.url);
  const message = { ...capture, view: view.identity, time, secrets };
  const answer = skipped ? { skipped } : await deliver(message);
  view.refusal ||= answer.skipped ?? "";
  return answer;
}

/** Sends a document or a snapshot. The first of a view to arrive becomes its visit. */
export async function sendPage(load, view, capture) {
  const cookies = await cookiesFor(view.identity.url);
  const opening = view.isStored ? {} : await openingOf(load, view, cookies);
  const answer = await sendFor(load, view, { ...capture, ...opening }, cookies);
  view.isStored ||= !answer.skipped;
  return answer;
}

async function openingOf(load, view, cookies) {
  const navigation = await navigationOf(load, view.identity);
  if (navigation.is_route) return { navigation };
  const policy = await refreshPolicy();
  const redirects = load.redirects.filter(({ url }) => policy && !skipReason(policy, url));
  const plain = (exchange) => withoutPrivateReferrer(load, exchange);
  const credentials = [...(load.head?.credentials ?? []), ...cookies];
  const head = load.head && { ...plain(load.head), credentials };
  return { navigation, head, redirects: redirects.map(plain) };
}

/** Drops an exchange's referrer, unless the page that it names is known to be recorded. */
export function withoutPrivateReferrer({ referrer }, exchange) {
  if (referrer?.isStored && !referrer.refusal) return exchange;
  const headers = exchange.request_headers.filter(([name]) => !/^(referer|origin)$/i.test(name));
  return { ...exchange, request_headers: headers };
}

export const isAllowed = (policy, url, mediaType = "") =>
  url.length <= MAX_URL_LENGTH && !skipReason(policy, url, mediaType);

/** Sends the exchanges of a page or frame. `cached` are files that it used, and that have no body. */
export async function sendFiles(load, view, within, exchanges, cached = []) {
  if (!exchanges.length && !cached.length) return {};
  const policy = await refreshPolicy();
  const batches = [[]];
  let length = 0;
  for (const exchange of exchanges) {
    if (!isAllowed(policy, exchange.url, mediaTypeOf(exchange))) continue;
    if (length && length + exchange.body.length > BATCH_LENGTH) {
      batches.push([]);
      length = 0;
    }
    length += exchange.body.length;
    batches.at(-1).push(exchange);
    view.files.add(exchange.url, within);
  }
  for (const url of cached) view.files.add(url, within);
  let answer = {};
  for (const batch of batches) {
    const capture = {
      kind: "files",
      within,
      exchanges: batch,
      cached: batch === batches.at(-1) ? cached : [],
    };
    if (batch.length || capture.cached.length) answer = await sendFor(load, view, capture);
  }
  return answer;
}
