// Snapshots of a page's frames. Each gets an address of its own, which its parent then names.
//
// All that is sent of a frame names it and the frames around it, as `within`, so that Backtrail can
// leave out a frame with everything in it. A frame's name is its address or, if a script wrote it,
// the browser's number for it. Chromium's developer tools do not know that number.

import { isWebAddress, withoutFragment } from "../content/urls.js";
import { digestOf } from "./bytes.js";
import { askPage, inFrame } from "./tabs.js";
import { isAllowed } from "./visits.js";

const MAX_FRAMES = 50;
const MAX_LENGTH = 12_000_000; // of all frames together
const PLACEHOLDER = / data-backtrail-frame="(-?\d+)" src="([^"]*)"/g;

export const UNNUMBERED = "#";

/** A frame's names: its number, and `urls`, where it was loaded from and where it is now. */
export const namesOf = (frameId, ...urls) => [
  `#${frameId}`,
  ...new Set(urls.filter(isWebAddress).map(withoutFragment)),
];

const escaped = (url) => url.replaceAll("&", "&amp;");

/**
 * Snapshots a page's frames.
 * Resolves to `html` with its frames' addresses, and those `frames` with the `uses` of each.
 */
export async function withFrames(tab, view, html, policy) {
  const found = { frames: [], count: 0, length: 0 };
  const all = html.includes(" data-backtrail-frame=") && (await allFrames(tab));

  async function linkFrames(markup, frameId, base, around) {
    const isWanted = ({ parentFrameId, url }) =>
      parentFrameId === frameId &&
      (!isWebAddress(url.replace(/^blob:/, "")) || isAllowed(policy, url.replace(/^blob:/, ""))) &&
      ++found.count <= MAX_FRAMES;
    const wanted = (all || []).filter(isWanted);
    const children = await Promise.all(wanted.map((each) => captureFrame(each, base, around)));
    return markup.replace(PLACEHOLDER, (_, place, source) => {
      const child = children.find(
        (each) =>
          each?.place === Number(place) && (each.place >= 0 || escaped(each.url) === source),
      );
      const address = child ? escaped(child.address) : source;
      return address && ` src="${address}"`;
    });
  }

  async function captureFrame({ frameId, url: listed }, parentBase, around) {
    const frame = await inFrame(tab, frameId, "snapshotFrame");
    // It may have gone elsewhere since the rules were asked.
    if (!frame || (isWebAddress(listed) && frame.url !== listed)) return null;
    if (isWebAddress(frame.url) && !isAllowed(policy, frame.url)) return null;
    if ((found.length += frame.html.length) > MAX_LENGTH) return null;
    const base = withoutFragment(isWebAddress(listed) ? listed : parentBase);
    const [number, ...addresses] = namesOf(frameId, frame.loadedFrom, frame.url);
    const within = [number, ...addresses, ...around];
    const markup = await linkFrames(frame.html, frameId, base, within);
    const address = `${base}${base.includes("?") ? "&" : "?"}backtrail-frame=${await digestOf(markup)}`;
    // Not by its number if it has an address, since it may have shown other documents.
    const names = isWebAddress(listed) ? addresses : [number, UNNUMBERED];
    found.frames.push({ url: address, html: markup, within, names, frameId, uses: frame.uses });
    return { ...frame, address };
  }

  const whole = await linkFrames(html, 0, view.url, []);
  const isStillThere = !all || (await askPage(tab)).view?.shown === view.shown;
  // Or they may be the next page's.
  return isStillThere ? { html: whole, frames: found.frames } : withoutFrames(html);
}

const allFrames = (tabId) => chrome.webNavigation.getAllFrames({ tabId }).catch(() => null);

function withoutFrames(html) {
  const plain = html.replace(PLACEHOLDER, (_, __, source) => source && ` src="${source}"`);
  return { html: plain, frames: [] };
}
