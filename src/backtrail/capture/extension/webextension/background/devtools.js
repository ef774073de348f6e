// Records scripts and their data in Chromium, through the protocol of its developer tools.

import { isWebAddress, withoutFragment } from "../content/urls.js";
import { MAX_BODY_BYTES, textToBase64 } from "./bytes.js";
import {
  asUtf8,
  exchangeOf,
  headerOf,
  isRepeatable,
  mediaTypeOf,
  pairsOf,
  secretsAmong,
} from "./exchanges.js";
import { UNNUMBERED } from "./frames.js";
import { loadFor } from "./loads.js";
import { recordsScripts, setRecordsScripts } from "./settings.js";
import { addDocument, addExchange, readFromNowOn } from "./traffic.js";

const DESTINATIONS = {
  Document: "iframe",
  Fetch: "empty",
  Font: "font",
  Image: "image",
  Other: "empty",
  Script: "script",
  Stylesheet: "style",
  XHR: "empty",
};
const BUFFERS = { maxResourceBufferSize: MAX_BODY_BYTES, maxTotalBufferSize: 4 * MAX_BODY_BYTES };
const CHILDREN = {
  autoAttach: true,
  flatten: true,
  waitForDebuggerOnStart: true,
  filter: [{ type: "iframe" }, { type: "worker" }],
};
const DOCUMENT_RESPONSES = { patterns: [{ resourceType: "Document", requestStage: "Response" }] };
const MAX_OPEN_REQUESTS = 5000;

const tabs = new Map();

const command = (session, method, parameters) =>
  chrome.debugger.sendCommand(session, method, parameters);

export function watchWithDevtools() {
  chrome.tabs.onCreated.addListener(({ id }) => attach(id));
  chrome.webNavigation.onBeforeNavigate.addListener(attachForPage);
  chrome.webNavigation.onCommitted.addListener(attachForPage); // not allowed on a browser's page
  chrome.debugger.onEvent.addListener(async (session, method, event) => {
    try {
      await tabs.get(session.tabId)?.take(method, event, session);
    } finally {
      release(session, method, event);
    }
  });
  chrome.debugger.onDetach.addListener(({ tabId }, reason) => {
    tabs.delete(tabId);
    if (reason === "canceled_by_user") setRecordsScripts(false);
  });
  followSwitch();
}

/** Resumes a paused request or target, even if this script was restarted or has failed. */
function release(session, method, { requestId, sessionId }) {
  if (method === "Fetch.requestPaused")
    command(session, "Fetch.continueRequest", { requestId }).catch(() => {});
  if (method === "Target.attachedToTarget")
    command({ ...session, sessionId }, "Runtime.runIfWaitingForDebugger").catch(() => {});
}

export async function followSwitch() {
  if (await recordsScripts()) {
    for (const { id } of await chrome.tabs.query({})) attach(id);
    return;
  }
  for (const tabId of tabs.keys()) chrome.debugger.detach({ tabId }).catch(() => {});
  tabs.clear();
}

function attachForPage({ tabId, frameId, url }) {
  if (frameId === 0 && isWebAddress(url)) attach(tabId);
}

async function attach(tabId) {
  if (!(await recordsScripts()) || tabs.has(tabId)) return;
  const tab = new WatchedTab(tabId);
  tabs.set(tabId, tab);
  try {
    await chrome.debugger.attach({ tabId }, "1.3");
    await tab.start();
  } catch {
    tabs.delete(tabId);
    await chrome.debugger.detach({ tabId }).catch(() => {});
  }
}

/** Reads from the page what was missed because attaching lost the race with its load. */
export async function recoverMissed(load) {
  const tab = tabs.get(load.tab);
  if (tab && !load.document) await tab.recover(load).catch(() => {});
}

/** Records one tab's traffic. Its methods are named after the events that they handle. */
class WatchedTab {
  #session;
  #load = null; // the document on show
  #mainFrame = "";
  #loads = new Map(); // by the id of a frame's loader, or of a frame's or worker's session
  #frames = new Map(); // `{url, parent}` by their id
  #owners = new Map(); // the id of a frame, by that of its session or of its worker's
  #isIntercepting = true;
  #early = []; // the events that came before the document on show was known
  #requests = new Map();
  #files = new Map(); // PDFs that could not be asked for again, by their address

  constructor(tabId) {
    this.#session = { tabId };
  }

  take(method, event, session) {
    if (!this.#mainFrame && !method.startsWith("Fetch.")) this.#early.push([method, event, session]);
    return this[method]?.(event, session);
  }

  async start() {
    const send = (method, parameters) => command(this.#session, method, parameters);
    await Promise.all([
      send("Network.enable", BUFFERS),
      send("Page.enable"),
      send("Fetch.enable", DOCUMENT_RESPONSES),
      send("Target.setAutoAttach", CHILDREN),
    ]);
    // Only now, or a document could arrive between this answer and the first event.
    const { frameTree } = await send("Page.getFrameTree");
    const trees = this.#mainFrame ? [] : [frameTree];
    for (const tree of trees) {
      this["Page.frameNavigated"](tree, this.#session);
      trees.push(...(tree.childFrames ?? []));
    }
    // They were this document's, unless another has come since.
    const early = this.#early.splice(0);
    for (const each of trees.length ? early : []) this.take(...each);
    const { status } = await chrome.tabs.get(this.#session.tabId);
    // Not for a page that was open before: it may never have been recorded.
    if (status === "complete" && this.#load?.reports.has("navigation"))
      this["Page.loadEventFired"]();
  }

  "Page.frameNavigated"({ frame }, { sessionId }) {
    if (frame.parentId) this.#noteFrame(frame.id, { url: frame.url, parent: frame.parentId });
    if (sessionId) return;
    if (frame.parentId) {
      this.#loads.set(frame.loaderId, this.#load);
      return;
    }
    this.#mainFrame = frame.id;
    const url = frame.url + (frame.urlFragment ?? "");
    this.#load = isWebAddress(url) ? loadFor(this.#session.tabId, url, "traffic") : null;
    this.#loads = new Map([[frame.loaderId, this.#load]]);
    if (this.#load && this.#files.has(frame.url))
      addDocument(this.#load, this.#files.get(frame.url));
    this.#files.clear();
    this.#frames.clear();
  }

  "Page.frameAttached"({ frameId, parentFrameId: parent }) {
    this.#noteFrame(frameId, { parent });
  }

  "Target.attachedToTarget"({ sessionId, targetInfo }, parent) {
    const session = { ...this.#session, sessionId };
    this.#loads.set(sessionId, parent.sessionId ? this.#loads.get(parent.sessionId) : this.#load);
    command(session, "Network.enable", BUFFERS).catch(() => {});
    command(session, "Target.setAutoAttach", CHILDREN).catch(() => {});
    const { type, targetId, url, parentFrameId } = targetInfo;
    this.#owners.set(sessionId, type === "worker" ? parentFrameId : targetId);
    if (type === "worker") return;
    command(session, "Page.enable").catch(() => {});
    if (!this.#frames.has(targetId)) this.#noteFrame(targetId, { url, parent: parentFrameId });
  }

  "Page.loadEventFired"() {
    if (!this.#load) return;
    readFromNowOn(this.#load);
    recoverMissed(this.#load);
  }

  /** Reads a PDF on its way if no cache will keep it, since the viewer takes its bytes. */
  async "Fetch.requestPaused"(
    { requestId, request, responseStatusCode, responseHeaders, frameId },
    session,
  ) {
    const { url, method } = request;
    const response = pairsOf(responseHeaders);
    const head = exchangeOf({ url, method, status: responseStatusCode, response });
    const size = Number(headerOf(response, "content-length"));
    const isShown = !/^attachment/i.test(headerOf(response, "content-disposition"));
    const isPdf = head.status === 200 && mediaTypeOf(head) === "application/pdf";
    if (isPdf && isShown && !isRepeatable(head) && size <= MAX_BODY_BYTES) {
      const read = command(session, "Fetch.getResponseBody", { requestId });
      const whole = read.then(
        (content) => withBody(head, content),
        () => null,
      );
      this.#files.set(url, whole);
      await whole;
    }
    // Intercepting documents slows requests of every kind, so it rests while a page is parsed.
    const isPage = head.status === 200 && mediaTypeOf(head) === "text/html";
    if (!isPage || frameId !== this.#mainFrame) return;
    this.#isIntercepting = false;
    await command(session, "Fetch.disable");
  }

  "Page.domContentEventFired"() {
    if (this.#isIntercepting) return;
    this.#isIntercepting = true;
    command(this.#session, "Fetch.enable", DOCUMENT_RESPONSES).catch(() => {});
  }

  "Network.requestWillBeSent"(event, session) {
    const { requestId, request, redirectResponse, type, frameId, initiator, wallTime } = event;
    const isPage = type === "Document" && frameId === this.#mainFrame;
    if (isPage && this.#load) readFromNowOn(this.#load);
    const open = this.#request(requestId);
    if (redirectResponse && !isPage && open.load) {
      const redirect = { ...this.#exchange(open, redirectResponse), body: "" };
      addExchange(open.load, redirect, async () => redirect, open);
    }
    const isExtensions = initiator.stack?.callFrames[0]?.url.startsWith("chrome-extension:");
    const load = isPage || isExtensions ? null : this.#loadOf(event, session);
    const [within, address] = [this.#within(event, session), event.documentURL];
    Object.assign(open, { load, request, type, within, address, time: Math.round(wallTime * 1000) });
    open.secrets.push(...secretsAmong(pairsOf(request.headers)));
  }

  "Network.requestWillBeSentExtraInfo"({ requestId, headers }) {
    this.#request(requestId).secrets.push(...secretsAmong(pairsOf(headers)));
  }

  "Network.responseReceivedExtraInfo"({ requestId, headers }) {
    this.#requests.get(requestId)?.secrets.push(...secretsAmong(pairsOf(headers)));
  }

  "Network.responseReceived"({ requestId, response, type, frameId, loaderId }) {
    const isPage = type === "Document" && frameId === this.#mainFrame;
    Object.assign(this.#request(requestId), { response, type, isPage, loaderId });
  }

  "Network.loadingFailed"({ requestId }) {
    this.#requests.delete(requestId);
  }

  "Network.loadingFinished"({ requestId }, session) {
    const open = this.#requests.get(requestId);
    this.#requests.delete(requestId);
    const load = open?.isPage ? this.#loads.get(open.loaderId) : open?.load;
    if (!load || !open.request || !isWebAddress(open.response?.url)) return;
    load.secrets.add(open.secrets);
    const head = this.#exchange(open, open.response);
    const read = async () =>
      withBody(head, await command(session, "Network.getResponseBody", { requestId }));
    if (open.isPage) {
      if (/html/.test(open.response.mimeType))
        addDocument(
          load,
          read().catch(() => null),
        );
    } else if (head.destination) addExchange(load, head, read, open);
  }

  async recover(load) {
    if (load !== this.#load || (load.head && load.head.method !== "GET")) return;
    const { frameTree } = await command(this.#session, "Page.getResourceTree");
    const { frame, resources } = frameTree;
    if (this.#loads.get(frame.loaderId) !== load || load.document) return;
    const read = async (head) => {
      const where = { frameId: frame.id, url: head.url };
      const { content, ...rest } = await command(this.#session, "Page.getResourceContent", where);
      return content ? withBody(head, { body: content, ...rest }) : null;
    };
    const headOf = ({ url, mimeType }, destination) =>
      exchangeOf({ url, destination, time: load.time, response: [["Content-Type", mimeType]] });
    readFromNowOn(load);
    addDocument(
      load,
      read(load.head ?? headOf(frame, "document")).catch(() => null),
    );
    const seen = new Set(load.traffic.map(({ exchange }) => exchange.url));
    for (const resource of resources) {
      const head = headOf(resource, DESTINATIONS[resource.type]);
      if (head.destination && isWebAddress(head.url) && !seen.has(head.url) && !resource.failed)
        addExchange(load, head, () => read(head));
    }
  }

  #noteFrame(id, facts) {
    this.#frames.set(id, { ...this.#frames.get(id), ...facts });
  }

  /** The names of the frame that a request is from or for, and of those around it. */
  #within({ type, request, frameId, documentURL }, { sessionId }) {
    const isKnown = this.#frames.has(frameId); // not if it was there before we attached
    const names = this.#framesAround(isKnown ? frameId : this.#owners.get(sessionId));
    if (type === "Document") return [withoutFragment(request.url), ...names.slice(isKnown ? 1 : 0)];
    return isKnown || !names.length ? names : [withoutFragment(documentURL), ...names];
  }

  #framesAround(id) {
    if (!this.#frames.has(id)) return [];
    const { url, parent } = this.#frames.get(id);
    return [isWebAddress(url) ? withoutFragment(url) : UNNUMBERED, ...this.#framesAround(parent)];
  }

  #request(id) {
    if (!this.#requests.has(id)) this.#requests.set(id, { secrets: [] });
    if (this.#requests.size > MAX_OPEN_REQUESTS)
      this.#requests.delete(this.#requests.keys().next().value);
    return this.#requests.get(id);
  }

  /**
   * The load that a request belongs to.
   * None for an unknown loader, which is an earlier document's that is still unloading.
   */
  #loadOf({ type, loaderId }, { sessionId }) {
    if (sessionId) return this.#loads.get(sessionId);
    if (type === "Document") this.#loads.set(loaderId, this.#load);
    return loaderId ? this.#loads.get(loaderId) : this.#load;
  }

  #exchange({ request, time, type, isPage, secrets }, response) {
    return exchangeOf({
      url: withoutFragment(request.url),
      time,
      method: request.method,
      // The body of a response that was revalidated comes from the cache.
      status: response.status === 304 ? 200 : response.status,
      ip: response.remoteIPAddress?.replace(/[[\]]/g, "") ?? "",
      protocol: response.protocol ?? "",
      destination: isPage ? "document" : DESTINATIONS[type],
      request: pairsOf(request.headers),
      credentials: secrets.filter(([name]) => !/^set-cookie$/i.test(name)),
      request_body: textToBase64(request.postData ?? ""),
      response: pairsOf(response.headers),
    });
  }
}

function withBody(head, { body, base64Encoded }) {
  return base64Encoded ? { ...head, body } : { ...asUtf8(head), body: textToBase64(body) };
}
