// Answers the content script, and passes on what it captures.

import { arrivalOf, noteClick } from "./arrivals.js";
import { digestOf } from "./bytes.js";
import { recoverMissed } from "./devtools.js";
import { sendShownFile, sendUsedFiles } from "./files.js";
import { withFrames } from "./frames.js";
import { addReferrer } from "./hidden-headers.js";
import { updateIcon } from "./icon.js";
import { loaded } from "./loading.js";
import { loadOf } from "./loads.js";
import { skipReason } from "./rules.js";
import { takeScreenshot } from "./screenshots.js";
import { notePassword } from "./secrets.js";
import { lastPolicy, refreshPolicy } from "./service.js";
import { describeSetUp } from "./setup.js";
import { askPage } from "./tabs.js";
import { isPageType, sendDocument, sendTraffic } from "./traffic.js";
import { refusalOf, sendFor, sendPage } from "./visits.js";

const MAX_PIECES = 400;

export const PAGE_REQUESTS = {
  /** Says whether a page may be read. `address` is where its scripts have taken it since. */
  async permit({ view: identity, address, referrer }, sender) {
    const { load, view } = findView(identity, sender);
    addReferrer(load, referrer);
    const policy = await refreshPolicy();
    view.refusal ||= (await refusalOf(load, view, policy)) || skipReason(policy, address);
    if (!view.isStored) updateIcon(sender.tab);
    return {
      refusal: view.refusal,
      epoch: await load.epoch(),
      isPopup: (await chrome.windows.get(sender.tab.windowId)).type === "popup",
    };
  },

  async stopped({ view: identity, refusal }, sender) {
    findView(identity, sender).view.refusal ||= refusal;
    await updateIcon(sender.tab);
  },

  capture: passCapture,

  async click({ view: identity, link }, sender) {
    const { load, view } = findView(identity, sender);
    if (!(await refusalOf(load, view, await lastPolicy())))
      await noteClick(sender.tab.id, identity, link);
  },

  async screenshot({ view }, sender) {
    const taken = await takeScreenshot(sender.tab, view);
    return taken && passCapture({ kind: "screenshot", view, ...taken }, sender);
  },

  async file({ view: identity, mediaType, referrer }, sender) {
    const { load, view } = findView(identity, sender);
    addReferrer(load, referrer);
    view.refusal ||= await refusalOf(load, view, await refreshPolicy());
    if (!isPageType(mediaType)) view.refusal ||= "not a page";
    if (load.head?.status >= 400) view.refusal ||= "an error page";
    // Its traffic may have been looked for in vain, as when no cache may keep it.
    if (!view.refusal && !(await load.document) && !(await sendShownFile(load, view, mediaType)))
      view.refusal = "no copy";
    await updateIcon(sender.tab);
  },

  typed: async ({ password }, { url }) => notePassword(url, password),

  setUp: (_, { url }) => describeSetUp(url),
};

export const FRAME_REQUESTS = {
  frameChanged: (_, { tab }) => askPage(tab.id, "changed").then(() => ({})),
};

/** The load and view that a content script means. It may speak only for its own origin. */
function findView(identity, sender) {
  if (new URL(identity.url).origin !== new URL(sender.url).origin) throw new Error("not this page");
  const load = loadOf(sender.tab.id, identity);
  return { load, view: load.view(identity) };
}

/** Receives a snapshot in pieces, since copying it whole would hold up its page. */
export function receivePieces(port) {
  const texts = { html: "", layout: "" };
  let count = 0;
  port.onDisconnect.addListener(() => chrome.runtime.lastError); // leaving a page is no error
  port.onMessage.addListener(async ({ field, piece, ...last }) => {
    if (++count > MAX_PIECES) port.disconnect();
    else if (Object.hasOwn(texts, field)) texts[field] += piece;
    else {
      const refusal = await passSnapshot({ ...last, ...texts }, port.sender).catch(console.error);
      try {
        port.postMessage({ refusal });
      } catch {
        // The page has gone meanwhile.
      }
    }
  });
}

/** Sends a snapshot with its frames and files. Resolves to the reason if it is not recorded. */
async function passSnapshot({ view: identity, began, uses, html, layout }, sender) {
  const { load, view } = findView(identity, sender);
  const policy = await refreshPolicy();
  const documents = [{ frameId: 0, within: [], uses }];
  if (!(view.refusal ||= await refusalOf(load, view, policy))) {
    if (!identity.route_of && !view.isStored) await recoverMissed(load);
    const [whole] = await Promise.all([
      withFrames(load.tab, identity, html, policy),
      sendDocument(load),
    ]);
    const digest = await digestOf(whole.html);
    const frames = whole.frames
      .filter(({ url, within }) => !view.files.has(url, within))
      .map(({ url, html, within, names }) => ({ url, html, within, names }));
    if (digest !== view.digest || layout)
      await sendPage(load, view, { kind: "snapshot", html: whole.html, layout, frames });
    view.digest = digest;
    for (const { url, within } of frames) view.files.add(url, within);
    documents.push(...whole.frames);
  }
  const arrival = began && (await arrivalOf(load.tab, identity, began));
  if (view.refusal) return view.refusal;
  await sendTraffic(load);
  await sendUsedFiles(load, view, documents);
  if (arrival) await sendFor(load, view, { kind: "click", ...arrival });
  return view.refusal;
}

async function passCapture(capture, sender) {
  const { load, view } = findView(capture.view, sender);
  if (capture.address && skipReason(await lastPolicy(), capture.address)) return {};
  await loaded(load.tab); // a page's last reports come while the next one loads
  return { refusal: (await sendFor(load, view, capture)).skipped ?? "" };
}
