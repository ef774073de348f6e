// What a tab shows.

import { readPairing } from "./settings.js";

/** What the content script says of its page; nothing where none runs. */
export async function askPage(tabId, type = "standing") {
  const answer = chrome.tabs.sendMessage(tabId, { type }, { frameId: 0 });
  return (await answer.catch(() => null)) ?? {};
}

/** The app and its replays. */
export async function isOwn(url) {
  const [page, app] = [new URL(url), new URL((await readPairing()).app)];
  const isHere =
    page.hostname === app.hostname || /(^|\.)localhost$|^127\.|^\[::1]$/.test(page.hostname);
  return (isHere && page.port === app.port) || page.hostname === "start.backtrail.localhost";
}
