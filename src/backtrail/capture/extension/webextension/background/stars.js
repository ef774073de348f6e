// Stars and highlights from the live page. Nothing is put into the page, so its site sees none.

import { catchUp } from "./outbox.js";
import { call } from "./service.js";
import { askPage } from "./tabs.js";

const NOT_ARCHIVED = 404;
const ATTEMPTS = 6; // a second apart: a page that has just opened may still be on its way
const SHOWN_MS = 2500;

/** The selection as a text-quote selector, or null. Runs in the page's isolated world. */
function selectedQuote() {
  const selection = getSelection();
  const isTyped = document.activeElement?.matches("input, textarea, :read-write");
  if (isTyped || !selection.rangeCount || !String(selection).trim()) return null;
  const range = selection.getRangeAt(0);
  const holder = range.commonAncestorContainer;
  const [before, after] = [new Range(), new Range()];
  for (const each of [before, after]) {
    each.selectNodeContents(holder.parentElement?.parentElement ?? holder);
  }
  before.setEnd(range.startContainer, range.startOffset);
  after.setStart(range.endContainer, range.endOffset);
  const texts = [String(selection), String(before).slice(-32), String(after).slice(0, 32)];
  const [exact, prefix, suffix] = texts.map((text) => text.toWellFormed());
  return { exact, prefix, suffix };
}

async function selectionIn(tab, frameId = 0) {
  const target = { tabId: tab.id, frameIds: [frameId] };
  const answers = await chrome.scripting.executeScript({ target, func: selectedQuote }).catch(() => []);
  return answers[0]?.result ?? null;
}

async function change(tab, action, details = {}) {
  if (action !== "show") await catchUp();
  for (let attempt = 1; ; attempt += 1) {
    const { view = { url: tab.url } } = await askPage(tab.id);
    const page = { url: view.url, time: view.time };
    try {
      return await call("star", { version: 1, action, ...page, ...details });
    } catch (error) {
      if (error.status !== NOT_ARCHIVED || attempt === ATTEMPTS) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

/** Stars a page and highlights any selection, for the shortcut and the context menu. */
async function starNow(tab, { frameId = 0, selectionText = "" } = {}) {
  const tabId = tab.id;
  try {
    // No script reaches into a PDF, but the browser tells what is selected there.
    const selector = (await selectionIn(tab, frameId)) ?? (selectionText ? { exact: selectionText } : null);
    await change(tab, "add", { selector });
    const earlier = await chrome.action.getBadgeText({ tabId });
    await chrome.action.setBadgeText({ tabId, text: "★" });
    const text = earlier === "★" ? "" : earlier;
    setTimeout(() => chrome.action.setBadgeText({ tabId, text }).catch(() => {}), SHOWN_MS);
  } catch (error) {
    const notice = { title: "The page was not starred", message: error.message };
    await chrome.notifications.create({ type: "basic", iconUrl: "/icons/on.png", ...notice });
  }
}

export const STAR_REQUESTS = {
  async star({ tab, action, details }) {
    const selector = await selectionIn(tab);
    const answer = await change(tab, action, action === "add" ? { selector } : details);
    return { ...answer, hasSelection: Boolean(selector) };
  },
};

export function watchStarring() {
  chrome.runtime.onInstalled.addListener(async () => {
    await chrome.contextMenus.removeAll();
    const documentUrlPatterns = ["http://*/*", "https://*/*"];
    const titles = { page: "Star in Backtrail", selection: "Highlight in Backtrail" };
    for (const [id, title] of Object.entries(titles)) {
      chrome.contextMenus.create({ id, title, contexts: [id], documentUrlPatterns });
    }
  });
  chrome.contextMenus.onClicked.addListener(({ editable, frameId, selectionText }, tab) =>
    starNow(tab, { frameId, selectionText: editable ? "" : selectionText }),
  );
  chrome.commands.onCommand.addListener((name, tab) => name === "star" && starNow(tab));
}
