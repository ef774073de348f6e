// The browser starts this for any event that it listens to, and ends it when nothing happens.

import { noteNewTab } from "./background/arrivals.js";
import { BLOCKED_PAGE_REQUESTS, POPUP_REQUESTS } from "./background/commands.js";
import { watchDeadLinks } from "./background/dead-links.js";
import { watchWithDevtools } from "./background/devtools.js";
import { watchWithFilters } from "./background/filters.js";
import { STARTING_MS, updateIcon, updateIcons } from "./background/icon.js";
import { loaded } from "./background/loading.js";
import { watchNavigation } from "./background/navigation.js";
import { openChoice, suggest } from "./background/omnibox.js";
import { catchUp } from "./background/outbox.js";
import { FRAME_REQUESTS, PAGE_REQUESTS, receivePieces } from "./background/pages.js";
import { onPolicyChange, refreshPolicy } from "./background/service.js";
import { notifyLauncher } from "./background/setup.js";
import { STAR_REQUESTS, watchStarring } from "./background/stars.js";
import { START_HOST } from "./background/tabs.js";

// The browser says who sent a message. A page's own scripts cannot send one.
const isFrom = (sender, folder) => sender.url?.startsWith(chrome.runtime.getURL(folder));
const isPopup = (sender) => isFrom(sender, "popup/");
const isPage = ({ tab, frameId }) => tab && !tab.incognito && frameId === 0;

function requestsOf(sender) {
  if (isPopup(sender)) return { ...POPUP_REQUESTS, ...STAR_REQUESTS };
  if (isFrom(sender, "blocked/")) return BLOCKED_PAGE_REQUESTS;
  if (isPage(sender)) return PAGE_REQUESTS;
  return sender.tab ? FRAME_REQUESTS : {};
}

chrome.runtime.onMessage.addListener(({ type, ...request }, sender, answer) => {
  const handlers = requestsOf(sender);
  if (!Object.hasOwn(handlers, type)) return false;
  handlers[type](request, sender).then(answer, (error) => answer({ error: error.message }));
  return true;
});
chrome.runtime.onConnect.addListener((port) => isPage(port.sender) && receivePieces(port));
chrome.webNavigation.onCreatedNavigationTarget.addListener(noteNewTab);

chrome.tabs.onActivated.addListener(catchUp);
chrome.tabs.onActivated.addListener(updateIcons);
chrome.tabs.onUpdated.addListener((id, { status, url }, tab) => {
  if (status === "complete" || url) loaded(id).then(() => updateIcon(tab));
  if (status === "complete") setTimeout(updateIcons, STARTING_MS);
});
chrome.alarms.onAlarm.addListener(catchUp);
chrome.alarms.onAlarm.addListener(updateIcons); // a pause can end by itself
onPolicyChange(updateIcons);

chrome.omnibox.onInputChanged.addListener((text, show) => void suggest(text).then(show));
chrome.omnibox.onInputEntered.addListener(openChoice);

watchNavigation();
watchStarring();
watchDeadLinks(updateIcons);
(chrome.debugger ? watchWithDevtools : watchWithFilters)();
const announce = () => refreshPolicy().then(notifyLauncher);
chrome.webNavigation.onBeforeNavigate.addListener(announce, { url: [{ hostEquals: START_HOST }] });
announce();

chrome.runtime.onStartup.addListener(() => {}); // listening has the browser start this script
chrome.alarms.create("catch up", { periodInMinutes: 0.5 });
catchUp();
