// What a tab shows.

import { readPairing } from "./settings.js";

const TIMEOUT_MS = 3000; // for a frame, which may be stuck in a loop of its own
const READING_MS = 90_000;
// A visit's signed label, whichever archive it is from.
const REPLAY_HOST = /(^|\.)[0-9a-f]{56}\.localhost$/;

export const START_HOST = "start.backtrail.localhost";

/** What the content script says of its page; nothing where none runs. */
export async function askPage(tabId, type = "status") {
  const answer = chrome.tabs.sendMessage(tabId, { type }, { frameId: 0 });
  return (await answer.catch(() => null)) ?? {};
}

/** Calls a function of `content/frame.js`. Resolves to null if the frame does not answer. */
export function inFrame(tabId, frameId, name, argument = null) {
  const func = async (file, name, argument) => (await import(file))[name](argument);
  const args = [chrome.runtime.getURL("content/frame.js"), name, argument];
  const target = { tabId, frameIds: [frameId] };
  const call = chrome.scripting.executeScript({ target, func, args, injectImmediately: true });
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, name.startsWith("read") ? READING_MS : TIMEOUT_MS, null);
    call
      .then(([{ result }]) => resolve(result ?? null))
      .catch(() => resolve(null))
      .finally(() => clearTimeout(timer));
  });
}

export async function isApp(url) {
  const [page, app] = [new URL(url), new URL((await readPairing()).app)];
  const isHere =
    page.hostname === app.hostname || /(^|\.)localhost$|^127\.|^\[::1]$/.test(page.hostname);
  return isHere && page.port === app.port;
}

/** Whether `url` is the app, the launcher's page, or a replay of any archive. */
export async function isOwn(url) {
  const { hostname } = new URL(url);
  return hostname === START_HOST || REPLAY_HOST.test(hostname) || isApp(url);
}
