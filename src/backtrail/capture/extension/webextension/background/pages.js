// Answers the content script, and passes on what it captures.

import { arrivalOf, noteClick } from "./arrivals.js";
import { showStanding } from "./icon.js";
import { send } from "./outbox.js";
import { isProxied } from "./proxy.js";
import { refusal, skipReason } from "./rules.js";
import { takeScreenshot } from "./screenshots.js";
import { lastOrders, refreshOrders } from "./service.js";
import { isOwn } from "./tabs.js";

const MAX_PIECES = 400;
const MAX_STYLESHEET_BYTES = 2 ** 21;

export const PAGE_REQUESTS = {
  /** Asked before a page is read. `address` is where its scripts have taken it since. */
  async permit({ view, address }, { tab }) {
    const orders = await refreshOrders();
    return {
      refusal: (await refusalOf(view, orders)) || skipReason(orders, address),
      isProxied: isProxied(),
      isPopup: (await chrome.windows.get(tab.windowId)).type === "popup",
    };
  },

  stopped: (_, { tab }) => showStanding(tab),

  capture: pass,

  async click({ view, link }, { tab }) {
    if (!(await refusalOf(view, await lastOrders()))) await noteClick(tab.id, view, link);
  },

  async screenshot({ view }, sender) {
    const image = await takeScreenshot(sender.tab, view);
    return image && pass({ kind: "screenshot", view, image }, sender);
  },

  /** A page may use another origin's style sheet without being able to read it. */
  async stylesheet({ url }) {
    if (!/^https?:/.test(url) || skipReason(await lastOrders(), url)) return {};
    const signal = AbortSignal.timeout(5000);
    const response = await fetch(url, { cache: "force-cache", credentials: "omit", signal });
    if (!response.ok || !response.headers.get("content-type")?.startsWith("text/css")) return {};
    const sheet = await response.blob();
    return sheet.size > MAX_STYLESHEET_BYTES ? {} : { text: await sheet.text() };
  },
};

/** A snapshot comes in pieces, since copying it whole would hold up its page. */
export function receivePieces(port) {
  const texts = { html: "", layout: "" };
  let count = 0;
  port.onMessage.addListener(({ field, piece, view, began }) => {
    if (++count > MAX_PIECES) port.disconnect();
    else if (Object.hasOwn(texts, field)) texts[field] += piece;
    else passSnapshot({ view, began, ...texts }, port);
  });
}

async function passSnapshot({ began, ...snapshot }, port) {
  const answer = await pass({ kind: "snapshot", ...snapshot }, port.sender);
  const arrival = began && (await arrivalOf(port.sender.tab.id, snapshot.view, began));
  if (arrival && !answer.refusal)
    await pass({ kind: "click", view: snapshot.view, ...arrival }, port.sender);
  try {
    port.postMessage(answer);
  } catch {
    // The page has gone meanwhile.
  }
}

async function pass(capture, sender) {
  const time = Date.now();
  const isOwnPage = new URL(capture.view.url).origin === new URL(sender.url).origin;
  const reason = isOwnPage ? await refusalOf(capture.view, await refreshOrders()) : "not this page";
  return { refusal: reason || (await send({ ...capture, time })) };
}

async function refusalOf(view, orders) {
  if (!orders) return "not paired";
  return (await isOwn(view.url)) ? "part of Backtrail" : refusal(orders, view);
}
