// The browser starts this for any event that it listens to, and ends it when nothing happens.

import { noteNewTab } from "./background/arrivals.js";
import { POPUP_REQUESTS } from "./background/commands.js";
import { showStanding, showStandings } from "./background/icon.js";
import { openChoice, suggest } from "./background/omnibox.js";
import { catchUp } from "./background/outbox.js";
import { PAGE_REQUESTS, receivePieces } from "./background/pages.js";
import { followProxy } from "./background/proxy.js";
import { onOrders } from "./background/service.js";

// The browser says who sent a message. A page's own scripts cannot send one.
const isPopup = (sender) => sender.url?.startsWith(chrome.runtime.getURL("popup/"));
const isPage = ({ tab, frameId }) => tab && !tab.incognito && frameId === 0;

chrome.runtime.onMessage.addListener(({ type, ...request }, sender, answer) => {
  const handlers = isPopup(sender) ? POPUP_REQUESTS : isPage(sender) ? PAGE_REQUESTS : {};
  if (!Object.hasOwn(handlers, type)) return false;
  handlers[type](request, sender).then(answer, (error) => answer({ error: error.message }));
  return true;
});
chrome.runtime.onConnect.addListener((port) => isPage(port.sender) && receivePieces(port));
chrome.webNavigation.onCreatedNavigationTarget.addListener(noteNewTab);

chrome.tabs.onActivated.addListener(catchUp);
chrome.tabs.onUpdated.addListener((_, { status, url }, tab) => {
  if (status === "complete" || url) showStanding(tab);
});
chrome.alarms.onAlarm.addListener(catchUp);
onOrders(showStandings);

chrome.omnibox.onInputChanged.addListener((text, show) => void suggest(text).then(show));
chrome.omnibox.onInputEntered.addListener(openChoice);

// Listening is enough: it has the browser start this script, and with it `followProxy`.
chrome.runtime.onStartup.addListener(() => {});
chrome.proxy.onProxyError?.addListener(() => {});

followProxy();
chrome.alarms.create("catch up", { periodInMinutes: 0.5 });
catchUp();
