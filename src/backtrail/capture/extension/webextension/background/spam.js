// Has Backtrail judge a page by its response's head, and puts a notice in the place of spam.
// Nothing waits for the answer, so such a page may be on show for a moment.

import { loaded } from "./loading.js";
import { call, lastPolicy, refreshPolicy } from "./service.js";
import { isOwn } from "./tabs.js";

/**
 * Blocks a page if it is spam, and then resolves to "spam".
 * The answer to a form is never blocked, since it could not be had again.
 */
export async function checkSpam(tab, head, isStillWanted) {
  if (head.method !== "GET" || ![200, 203, 304].includes(head.status)) return "";
  if (!(await lastPolicy())?.screens) await loaded(tab); // there is seldom anything to judge by
  const policy = await refreshPolicy();
  if (!policy?.screens || policy.isDown || (await isOwn(head.url))) return "";
  const { reason } = await call("screen", head).catch(() => ({}));
  if (!reason) return "";
  const notice = `blocked/blocked.html?${new URLSearchParams({ url: head.url, reason })}`;
  if (isStillWanted())
    chrome.tabs.update(tab, { url: chrome.runtime.getURL(notice) }).catch(() => {});
  return "spam";
}
