// "bt" and some words, in the address bar, search the archive.

import { call } from "./service.js";
import { readPairing } from "./settings.js";

// Chromium reads a description as XML, and Firefox as text.
const READS_XML = chrome.runtime.getURL("").startsWith("chrome");
const asText = (text) =>
  READS_XML ? text.replace(/[<>&]/g, (c) => `&#${c.charCodeAt(0)};`) : text;

export async function suggest(query) {
  const results = await call("suggest", { query }).catch(() => []);
  const app = (await readPairing())?.app;
  return results.map(({ title, url, path }) => ({
    content: app + path,
    description: asText(title ? `${title} · ${url}` : url),
  }));
}

export async function openChoice(text, disposition) {
  const app = (await readPairing())?.app;
  if (!app) return;
  const url = text.startsWith(`${app}/`) ? text : `${app}/?${new URLSearchParams({ q: text })}`;
  if (disposition === "currentTab") await chrome.tabs.update({ url });
  else await chrome.tabs.create({ url, active: disposition === "newForegroundTab" });
}
