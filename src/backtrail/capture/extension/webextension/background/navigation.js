// Where each tab goes, and how. The request for a document is watched here in every browser.

import { isWebAddress, withoutFragment } from "../content/urls.js";
import { exchangeOf, pairsOf, secretsAmong } from "./exchanges.js";
import { noteLoaded, noteLoading } from "./loading.js";
import { currentLoad, dropLoads, loadFor, loadsIn } from "./loads.js";
import { checkSpam } from "./spam.js";
import { askPage } from "./tabs.js";
import { endLoad } from "./traffic.js";

const DOCUMENTS = { urls: ["http://*/*", "https://*/*"], types: ["main_frame"] };
const TRANSITIONS = {
  link: "link",
  typed: "typed",
  auto_bookmark: "typed",
  generated: "typed",
  keyword: "typed",
  keyword_generated: "typed",
  form_submit: "form",
  reload: "reload",
};

const requests = new Map(); // by tab: the latest request for a document, until that is shown
const openers = new Map();

/** Browsers number their tabs anew at each start. */
const sessionName = (async () => {
  const { name = crypto.randomUUID().slice(0, 8) } = await chrome.storage.session.get("name");
  await chrome.storage.session.set({ name });
  return name;
})();

export function watchNavigation() {
  const { webNavigation, webRequest } = chrome;
  webRequest.onSendHeaders.addListener(noteRequest, DOCUMENTS, ["requestHeaders"]);
  webRequest.onBeforeRedirect.addListener(noteRedirect, DOCUMENTS, ["responseHeaders"]);
  webRequest.onResponseStarted.addListener(noteResponse, DOCUMENTS, ["responseHeaders"]);
  webNavigation.onCreatedNavigationTarget.addListener(({ tabId, sourceTabId }) =>
    openers.set(tabId, { tab: sourceTabId, load: currentLoad(sourceTabId) }),
  );
  webNavigation.onCommitted.addListener(noteCommit);
  webNavigation.onHistoryStateUpdated.addListener(noteMove);
  webNavigation.onReferenceFragmentUpdated.addListener(noteMove);
  chrome.tabs.onUpdated.addListener((tab, { status }) => status === "complete" && noteLoaded(tab));
  chrome.tabs.onRemoved.addListener((tab) => {
    noteLoaded(tab);
    loadsIn(tab).forEach(endLoad);
    dropLoads(tab);
    requests.delete(tab);
    openers.delete(tab);
  });
}

/** The body of a view's "navigation" event. */
export async function navigationOf(load, view) {
  const session = await sessionName;
  const name = (tab) => (tab === undefined ? "" : `${session}-${tab}`);
  const isRoute = load.shown !== null && view.time !== load.shown;
  const move = load.moves.findLast(({ url }) => url === view.url);
  const { openerTabId } = await chrome.tabs.get(load.tab).catch(() => ({}));
  return {
    tab: name(load.tab),
    opener: name(openers.get(load.tab)?.tab ?? openerTabId),
    transition: isRoute ? (move?.transition ?? "link") : load.transition,
    is_route: isRoute,
  };
}

function requestOf({ tabId, requestId }) {
  if (requests.get(tabId)?.id !== requestId)
    requests.set(tabId, { id: requestId, redirects: [], secrets: [], headers: [] });
  return requests.get(tabId);
}

function noteRequest(details) {
  noteLoading(details.tabId);
  const request = requestOf(details);
  Object.assign(request, { headers: pairsOf(details.requestHeaders), time: details.timeStamp });
  request.secrets.push(...secretsAmong(request.headers));
}

function headOf(details) {
  const [request, response] = [requestOf(details), pairsOf(details.responseHeaders)];
  request.secrets.push(...secretsAmong(response));
  return exchangeOf({
    url: withoutFragment(details.url),
    time: Math.round(request.time ?? details.timeStamp),
    method: details.method,
    status: details.statusCode,
    ip: details.ip ?? "",
    destination: "document",
    request: request.headers,
    credentials: secretsAmong(request.headers),
    response,
  });
}

function noteRedirect(details) {
  if (details.statusCode >= 300) requestOf(details).redirects.push(headOf(details));
}

function noteResponse(details) {
  const head = headOf(details);
  const request = Object.assign(requestOf(details), { head });
  const isShown = details.tabId >= 0 && details.documentLifecycle !== "prerender";
  const isLatest = () =>
    (requests.get(details.tabId)?.head ?? currentLoad(details.tabId)?.head) === head;
  request.verdict = isShown ? checkSpam(details.tabId, head, isLatest) : "";
  // Firefox may tell of the new document first.
  const load = currentLoad(details.tabId);
  if (load && !load.head && load.time >= head.time) giveRequest(load);
}

function giveRequest(load) {
  const { head, redirects, secrets, verdict } = requests.get(load.tab) ?? {};
  if (head?.url !== withoutFragment(load.url)) return;
  requests.delete(load.tab);
  Object.assign(load, { head, redirects, verdict });
  load.secrets.add(secrets);
}

function noteCommit(details) {
  const { tabId, frameId, url, documentLifecycle } = details;
  if (frameId !== 0 || documentLifecycle === "prerender") return;
  const load = isWebAddress(url) ? loadFor(tabId, url, "navigation") : null;
  const earlier = loadsIn(tabId).slice(0, load ? loadsIn(tabId).indexOf(load) : undefined);
  earlier.forEach(endLoad);
  if (!load) return;
  load.transition = transitionOf(details);
  const from = earlier.at(-1) ?? openers.get(tabId)?.load;
  load.referrer = from?.viewAt(Date.now());
  giveRequest(load);
  load.commit.resolve();
}

function noteMove(details) {
  if (details.frameId !== 0) return;
  const transition = transitionOf(details) === "back_forward" ? "back_forward" : "link";
  currentLoad(details.tabId)?.move(details.url, details.timeStamp, transition);
  askPage(details.tabId, "moved");
}

function transitionOf({ transitionType, transitionQualifiers: qualifiers = [] }) {
  if (qualifiers.includes("forward_back")) return "back_forward";
  if (transitionType === "reload") return "reload";
  if (qualifiers.includes("client_redirect")) return "redirect";
  return TRANSITIONS[transitionType] ?? "other";
}
