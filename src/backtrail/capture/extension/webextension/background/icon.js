// Whether a tab is recorded, and the icon that says so.

import { copyFor } from "./dead-links.js";
import { currentLoad } from "./loads.js";
import { isPaused, skipReason } from "./rules.js";
import { lastPolicy } from "./service.js";
import { readPairing } from "./settings.js";
import { askPage, isOwn } from "./tabs.js";

export const STARTING_MS = 2000; // for a content script to answer

const LOOKS = {
  recording: { title: "Recording", icon: "on", badge: "" },
  ready: { title: "Ready", icon: "off", badge: "" },
  gone: { title: "Gone, but archived", icon: "on", badge: "↩", colour: "#86c9b0" },
  paused: { title: "Paused", icon: "off", badge: "II", colour: "#f0c674" },
  skipped: { title: "Not recorded", icon: "off", badge: "–", colour: "#d9d6cf" },
  stopped: { title: "Recording has stopped", icon: "off", badge: "!", colour: "#f5a397" },
  down: { title: "Out of reach", icon: "off", badge: "!", colour: "#f5a397" },
  unpaired: { title: "Not paired", icon: "off", badge: "?", colour: "#d9d6cf" },
};

export async function statusOf(tab) {
  const [pairing, policy, page] = [await readPairing(), await lastPolicy(), await askPage(tab.id)];
  const isWebPage = Boolean(pairing) && /^https?:/.test(tab.url) && !(await isOwn(tab.url));
  const byRule = isWebPage && policy ? skipReason(policy, tab.url) : "";
  const reason = byRule || (isWebPage && refusalIn(tab, page)) || "";
  const copy = await copyFor(tab);
  const states = {
    unpaired: !pairing,
    paused: policy && isPaused(policy),
    gone: copy,
    skipped: reason,
    down: !policy || policy.isDown,
    stopped: policy?.stopped,
    recording: isWebPage,
    ready: true,
  };
  const state = Object.keys(states).find((name) => states[name]);
  return { state, title: LOOKS[state].title, reason, isWebPage, copy, view: page.view };
}

/** Why a tab's page is not recorded, although no rule skips it. */
function refusalIn(tab, page) {
  const load = currentLoad(tab.id);
  const view = load?.viewAt(Date.now());
  const isStarting = tab.status === "loading" || load?.time > Date.now() - STARTING_MS;
  const isReached = page.view || view?.isStored || isStarting;
  return page.refusal || view?.refusal || (isReached ? "" : "out of reach");
}

export async function updateIcon(tab) {
  const { title, icon, badge, colour } = LOOKS[(await statusOf(tab)).state];
  const tabId = tab.id;
  // The tab may have closed meanwhile.
  await Promise.allSettled([
    chrome.action.setIcon({ tabId, path: `/icons/${icon}.png` }),
    chrome.action.setBadgeText({ tabId, text: badge }),
    colour && chrome.action.setBadgeBackgroundColor({ tabId, color: colour }),
    chrome.action.setTitle({ tabId, title: `Backtrail: ${title}` }),
  ]);
}

export async function updateIcons() {
  await Promise.all((await chrome.tabs.query({ active: true })).map(updateIcon));
}
