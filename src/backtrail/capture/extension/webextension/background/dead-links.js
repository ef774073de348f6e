// Offers the archived copy of a page that is gone. The page is left alone, so its site cannot tell.

import { skipReason } from "./rules.js";
import { call, lastPolicy } from "./service.js";
import { readPairing } from "./settings.js";
import { isOwn } from "./tabs.js";

const GONE = [404, 410];
const NO_SUCH_HOST = /ERR_NAME_NOT_RESOLVED|NS_ERROR_UNKNOWN_HOST/;
const PAGES = { urls: ["http://*/*", "https://*/*"], types: ["main_frame"] };
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "long" });

const keyOf = (tabId) => `copy ${tabId}`;
const remembered = async (key) => (await chrome.storage.session.get(key))[key];

/** The archived copy, `{url, link, time}`, if the page in this tab is gone. */
export async function copyFor(tab) {
  const copy = await remembered(keyOf(tab.id));
  return copy?.url === tab.url?.split("#")[0] ? copy : undefined;
}

async function withdraw(tabId) {
  if (!(await remembered(keyOf(tabId)))) return;
  await chrome.storage.session.remove(keyOf(tabId));
  await chrome.notifications.clear(keyOf(tabId));
}

async function offer({ tabId, url }) {
  const [pairing, policy] = [await readPairing(), await lastPolicy()];
  if (tabId < 0 || !pairing || !policy || skipReason(policy, url) || (await isOwn(url))) return;
  const { visits } = await call("past", { url, time: Date.now() }).catch(() => ({ visits: [] }));
  if (!visits.length) return;
  const [{ path, time }] = visits;
  const copy = { url: url.split("#")[0], link: pairing.app + path, time };
  await chrome.storage.session.set({ [keyOf(tabId)]: copy });
  // The system may keep a notification, so it does not name the page.
  await chrome.notifications.create(keyOf(tabId), {
    type: "basic",
    iconUrl: "/icons/on.png",
    title: "This page is gone, but Backtrail has it",
    message: `Click to open your copy of ${DAY.format(new Date(time))}.`,
  });
}

/** Watches for pages that are gone, and calls `onChange` once a tab has got an offer. */
export function watchDeadLinks(onChange) {
  const { onResponseStarted, onErrorOccurred } = chrome.webRequest;
  onResponseStarted.addListener((details) => {
    if (GONE.includes(details.statusCode)) offer(details).then(onChange);
    else withdraw(details.tabId);
  }, PAGES);
  onErrorOccurred.addListener((details) => {
    if (NO_SUCH_HOST.test(details.error)) offer(details).then(onChange);
  }, PAGES);
  chrome.tabs.onRemoved.addListener(withdraw);
  chrome.notifications.onClicked.addListener(async (key) => {
    const copy = await remembered(key);
    if (copy) await chrome.tabs.create({ url: copy.link });
  });
}
