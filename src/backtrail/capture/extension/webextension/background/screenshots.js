// A picture of what a tab shows. When anything is in doubt, there is none.

import { namesOf } from "./frames.js";
import { skipReason } from "./rules.js";
import { serial } from "./serial.js";
import { lastPolicy } from "./service.js";
import { askPage } from "./tabs.js";

const WIDTH = 960;
const GAP_MS = 600; // browsers allow two captures a second
const TIMEOUT_MS = 15_000;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// The browser captures whichever tab is in front, so any change meanwhile spoils the picture.
let switches = 0;
chrome.tabs.onActivated.addListener(() => (switches += 1));

/**
 * Takes a screenshot, `{image, within}`, or null.
 * `image` is WebP in Base64, with filled-in fields painted over. `within` names its frames.
 */
export const takeScreenshot = serial(async (tab, view) => {
  await sleep(GAP_MS);
  const seen = switches;
  const before = await inspect(tab, view);
  if (!before) return null;
  const picture = await chrome.tabs.captureVisibleTab(tab.windowId, { format: "jpeg" });
  const after = await inspect(tab, view);
  const isUnchanged = seen === switches && JSON.stringify(before) === JSON.stringify(after);
  return isUnchanged ? { image: await shrink(picture, before), within: before.within } : null;
});

async function inspect({ id, windowId }, view) {
  const injection = {
    target: { tabId: id, allFrames: true },
    func: findFields,
    injectImmediately: true,
  };
  const frames = await Promise.race([
    chrome.scripting.executeScript(injection),
    sleep(TIMEOUT_MS),
  ]);
  const isUnsafe = ({ frameId, result }) =>
    !result || result.isSecret || (frameId && result.filled.length);
  if (!frames || frames.some(isUnsafe) || (await showsSkipped(id, frames))) return null;
  const [page, tab] = [await askPage(id), await chrome.tabs.get(id)];
  const isInFront = tab.active && tab.windowId === windowId && tab.url === page.address;
  const isSamePage = page.isShown && !page.refusal && page.view.time === view.time;
  const top = frames.find(({ frameId }) => frameId === 0)?.result;
  const shown = frames.filter(({ frameId, result }) => frameId && !result.isTiny);
  const within = shown.flatMap(({ frameId, result }) => namesOf(frameId, ...result.urls)).sort();
  return top && isInFront && isSamePage ? { filled: top.filled, width: top.width, within } : null;
}

/**
 * Whether a tab shows a frame or picture that a rule skips. The browser lists the frames, since
 * some admit no script. Hidden ones do not count: many are for signing in.
 */
async function showsSkipped(tabId, inspected) {
  const isHidden = ({ frameId }) =>
    inspected.some((frame) => frame.frameId === frameId && frame.result.isTiny);
  const frames = (await chrome.webNavigation.getAllFrames({ tabId })) ?? [];
  const policy = await lastPolicy();
  return [
    ...frames.filter((frame) => !isHidden(frame)).map(({ url }) => url),
    ...inspected.flatMap(({ result }) => result.media),
  ]
    .map((url) => url.replace(/^blob:/, ""))
    .some((url) => /^https?:/.test(url) && URL.canParse(url) && skipReason(policy, url));
}

/**
 * Finds a frame's secret fields, filled fields and pictures.
 * It runs in that frame, so it can use nothing from this module.
 */
async function findFields() {
  const SECRET =
    /passw|one-time-code|\bcc-|\bcc_?(num|no)|c[cv][vc]|card.?(n[uo]|code)|credit.?card|iban/i;
  const NAMES = ["type", "autocomplete", "name", "id", "placeholder", "aria-label"];
  const hasValue = (field) => {
    if (/^(checkbox|radio)$/.test(field.type)) return field.checked;
    return !/^(button|submit|reset|image)$/.test(field.type) && (field.value ?? field.firstChild);
  };
  const PAINTS = ["backgroundImage", "borderImageSource", "maskImage", "listStyleImage", "content"];
  const paintedBy = (style) =>
    PAINTS.flatMap((name) => [...style[name].matchAll(/url\("(.*?)"\)/g)].map(([, url]) => url));
  const picturesOf = (element) => {
    const { top, bottom, width } = element.getBoundingClientRect();
    const fillsPage = element === document.body || element === document.documentElement;
    if (!fillsPage && !(top < innerHeight && bottom > 0)) return [];
    const extras = ["::before", "::after"]
      .map((part) => getComputedStyle(element, part))
      .filter(({ content }) => content !== "none");
    const urls = [getComputedStyle(element), ...extras].flatMap(paintedBy);
    if (width > 1 && element.matches("img, video, embed, object, image, input[type=image]")) {
      const { currentSrc, src, data, href, poster } = element;
      urls.push(currentSrc || src || data || href?.animVal, poster);
    }
    return urls
      .filter((url) => url && !url.startsWith("data:"))
      .map((url) => Object.assign(document.createElement("a"), { href: url }).href);
  };
  const isTiny = innerWidth <= 1 || innerHeight <= 1;
  const found = { isSecret: false, filled: [], media: [], width: innerWidth, isTiny };
  found.urls = [performance.getEntriesByType("navigation")[0]?.name, location.href];
  const roots = [document];
  let count = 0;
  for (const root of roots) {
    for (const element of root.querySelectorAll("*")) {
      if (++count % 200 === 0) {
        const { port1, port2 } = new MessageChannel();
        await new Promise((resolve) => port2.postMessage(void (port1.onmessage = resolve)));
      }
      found.media.push(...picturesOf(element));
      if (!(element instanceof HTMLElement)) continue;
      const shadow = chrome.dom?.openOrClosedShadowRoot(element) ?? element.openOrClosedShadowRoot;
      if (shadow) roots.push(shadow);
    }
    for (const field of root.querySelectorAll(
      "input, textarea, select, output, [contenteditable]",
    )) {
      const names = NAMES.map((name) => field.getAttribute(name)).join(" ");
      found.isSecret ||=
        field.localName === "input" && field.type !== "hidden" && SECRET.test(names);
      if (!hasValue(field) || (field.hasAttribute("contenteditable") && !field.isContentEditable))
        continue;
      const { x, y, width, height } = field.getBoundingClientRect();
      if (width && y < innerHeight && y + height > 0) found.filled.push([x, y, width, height]);
    }
  }
  found.isSecret ||= document.designMode === "on";
  return found;
}

async function shrink(picture, { filled, width }) {
  const bitmap = await createImageBitmap(await (await fetch(picture)).blob());
  const height = Math.round((WIDTH * bitmap.height) / bitmap.width);
  const canvas = new OffscreenCanvas(WIDTH, Math.min(height, WIDTH));
  const brush = canvas.getContext("2d");
  brush.imageSmoothingQuality = "high";
  brush.drawImage(bitmap, 0, 0, WIDTH, height);
  brush.scale(WIDTH / width, WIDTH / width);
  brush.fillStyle = "#ddd";
  for (const box of filled) brush.fillRect(...box);
  const image = await canvas.convertToBlob({ type: "image/webp", quality: 0.7 });
  return new Uint8Array(await image.arrayBuffer()).toBase64();
}
