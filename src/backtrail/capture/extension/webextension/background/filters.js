// Records scripts and their data in Firefox, by copying each response as it passes.

import { withoutFragment } from "../content/urls.js";
import { MAX_BODY_BYTES } from "./bytes.js";
import {
  exchangeOf,
  headerOf,
  isRepeatable,
  mediaTypeOf,
  pairsOf,
  secretsAmong,
} from "./exchanges.js";
import { namesOf } from "./frames.js";
import { currentLoad, loadFor, loadsIn } from "./loads.js";
import { isPaused } from "./rules.js";
import { lastPolicy, onPolicyChange } from "./service.js";
import { addDocument, addExchange, isPageType, mayRecord } from "./traffic.js";
import { isAllowed } from "./visits.js";

const DESTINATIONS = {
  main_frame: "document",
  sub_frame: "iframe",
  stylesheet: "style",
  script: "script",
  image: "image",
  imageset: "image",
  font: "font",
  object: "object",
  xmlhttprequest: "empty",
  json: "empty",
};
const EVERY = { urls: ["http://*/*", "https://*/*"] };
const MAX_OPEN_REQUESTS = 5000;
const AWAKE_MS = 15_000;

const requests = new Map();
let policy = null; // kept at hand, since every request waits for `begin`

export function watchWithFilters() {
  const { webRequest } = chrome;
  // Any later, and a script could come from the cache as bytecode.
  webRequest.onBeforeRequest.addListener(begin, EVERY, ["blocking", "requestBody"]);
  webRequest.onSendHeaders.addListener(noteHeaders, EVERY, ["requestHeaders"]);
  // Only a listener that blocks is called before the body passes. A document must be known before
  // what it loads; for the rest it is enough that both arrive.
  const [pages, parts] = [["main_frame"], Object.keys(DESTINATIONS).slice(1)];
  const listen = (types, ...options) =>
    webRequest.onHeadersReceived.addListener(
      (details) => noteResponse(details),
      { ...EVERY, types },
      ["responseHeaders", ...options],
    );
  listen(pages, "blocking");
  listen(parts);
  webRequest.onErrorOccurred.addListener((details) => requests.delete(keyOf(details)), EVERY);
  const update = async () => (policy = await lastPolicy());
  onPolicyChange(update);
  // Firefox ends an idle background, and with it every filter and all that is known of the tabs.
  setInterval(() => chrome.runtime.getPlatformInfo(), AWAKE_MS);
  update();
}

/** The load of the document that made a request, or whose frame or worker did. */
function loadOf({ tabId, documentUrl, frameAncestors }) {
  const top = withoutFragment(frameAncestors?.at(-1)?.url ?? documentUrl ?? "");
  const isAt = ({ url }) => withoutFragment(url) === top;
  const load = loadsIn(tabId).findLast((each) => [each, ...each.moves].some(isAt));
  const current = currentLoad(tabId);
  return load ?? (current?.scripts.has(top) ? current : null);
}

function framesOf({ type, url, documentUrl, frameId, frameAncestors = [] }) {
  const own = { frameId, url: type === "sub_frame" ? url : documentUrl };
  return [own, ...frameAncestors]
    .filter((frame) => frame.frameId > 0)
    .flatMap(({ frameId, url }) => namesOf(frameId, url));
}

function begin(details) {
  const { requestId, tabId, type, url } = details;
  const [destination, isPage] = [DESTINATIONS[type], type === "main_frame"];
  if (!destination || tabId < 0 || !policy || isPaused(policy)) return;
  const load = isPage ? null : loadOf(details);
  if (isPage ? !isAllowed(policy, url) : !(load && mayRecord(load, url, policy))) return;
  const request = { load, destination, time: Math.round(details.timeStamp), headers: [] };
  request.within = load?.scripts.get(details.documentUrl) ?? framesOf(details);
  if (type === "script") load.scripts.set(url, request.within);
  request.body = details.requestBody?.raw?.[0]?.bytes;
  requests.set(keyOf(details), request);
  if (requests.size > MAX_OPEN_REQUESTS) requests.delete(requests.keys().next().value);
  copy(requestId, request);
}

/** Identifies one hop of a request, which keeps its id when it is redirected. */
const keyOf = ({ requestId, url }) => `${requestId} ${url}`;

function noteHeaders(details) {
  const request = requests.get(keyOf(details));
  if (request) request.headers = pairsOf(details.requestHeaders);
}

function noteResponse(details) {
  const { tabId, url, method, statusCode, responseHeaders, ip } = details;
  const request = requests.get(keyOf(details));
  // The browser may try again with credentials, and tells of a 304 again with the cached headers.
  if (!request || statusCode === 401) return;
  if (statusCode === 304 && !headerOf(pairsOf(responseHeaders), "content-type")) return;
  requests.delete(keyOf(details));
  const { destination, time, body, headers } = request;
  request.isAnswered = true;
  const response = pairsOf(responseHeaders);
  const head = exchangeOf({
    url: withoutFragment(url),
    time,
    method,
    status: statusCode === 304 ? 200 : statusCode, // the body then comes from the cache
    ip: ip ?? "",
    destination,
    request: headers,
    credentials: secretsAmong(headers),
    request_body: body ? new Uint8Array(body).toBase64() : "",
    response,
  });
  const isRedirect = head.status >= 300 && head.status < 400;
  const isDownload = /^attachment/i.test(headerOf(response, "content-disposition"));
  const type = mediaTypeOf(head);
  if (destination === "document") {
    if (isRedirect || isDownload || head.status === 204 || !isPageType(type)) return;
    request.load = loadFor(tabId, url, "traffic");
  }
  request.load.secrets.add(secretsAmong([...headers, ...response]));
  if (!isRepeatable(head)) request.load.unrepeatable.add(head.url);
  if (isRedirect) addExchange(request.load, head, async () => ({ ...head, body: "" }), request);
  else if (type !== "text/event-stream" && isAllowed(policy, url, type)) request.head = head;
  passOn(request);
}

/** Collects a response's body, while passing every byte on at once. */
function copy(requestId, request) {
  const filter = chrome.webRequest.filterResponseData(requestId);
  const chunks = [];
  let size = 0;
  const finish = (truncated) => {
    filter.disconnect();
    request.content = { chunks, truncated };
    passOn(request);
  };
  filter.ondata = ({ data }) => {
    filter.write(data);
    chunks.push(data);
    size += data.byteLength;
    if (size > MAX_BODY_BYTES || (request.isAnswered && !request.head)) finish("length");
  };
  filter.onstop = () => finish("");
}

/** Adds an exchange to its load, once both its head and its body are there. */
function passOn({ load, head, content, within }) {
  if (!head || !content) return;
  const read = async () => {
    const bytes = await new Blob(content.chunks).slice(0, MAX_BODY_BYTES).bytes();
    return { ...head, truncated: content.truncated, body: bytes.toBase64() };
  };
  if (head.destination === "document") addDocument(load, read());
  else addExchange(load, head, read, { within });
}
