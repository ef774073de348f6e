// Snapshots of a page's frames. Each gets an address of its own, which its parent then names.

import { isWebAddress, withoutFragment } from "../content/urls.js";
import { digestOf } from "./bytes.js";
import { askPage, inFrame } from "./tabs.js";
import { isAllowed } from "./visits.js";

const MAX_FRAMES = 50;
const MAX_LENGTH = 12_000_000; // of all frames together
const PLACEHOLDER = / data-backtrail-frame="(-?\d+)" src="([^"]*)"/g;

const escaped = (url) => url.replaceAll("&", "&amp;");

/**
 * `html` with its frames' addresses, those `frames` as `{url, html}`, the `uses` of each, and the
 * `sources` that they were loaded from.
 */
export async function withFrames(tab, view, html, policy) {
  const found = { frames: [], uses: [], sources: new Map(), count: 0, length: 0 };
  const all = html.includes(" data-backtrail-frame=") && (await allFrames(tab));

  async function filled(markup, frameId, base) {
    const isWanted = ({ parentFrameId, url }) =>
      parentFrameId === frameId &&
      (!isWebAddress(url.replace(/^blob:/, "")) || isAllowed(policy, url.replace(/^blob:/, ""))) &&
      ++found.count <= MAX_FRAMES;
    const children = await Promise.all((all || []).filter(isWanted).map((f) => taken(f, base)));
    return markup.replace(PLACEHOLDER, (_, place, source) => {
      const child = children.find(
        (each) =>
          each?.place === Number(place) && (each.place >= 0 || escaped(each.url) === source),
      );
      const address = child ? escaped(child.address) : source;
      return address && ` src="${address}"`;
    });
  }

  async function taken({ frameId, url: listed }, parentBase) {
    const frame = await inFrame(tab, frameId, "snapshotFrame");
    // It may have gone elsewhere since the rules were asked.
    if (!frame || (isWebAddress(listed) && frame.url !== listed)) return null;
    if (isWebAddress(frame.url) && !isAllowed(policy, frame.url)) return null;
    if ((found.length += frame.html.length) > MAX_LENGTH) return null;
    const base = withoutFragment(isWebAddress(listed) ? listed : parentBase);
    const markup = await filled(frame.html, frameId, base);
    const address = `${base}${base.includes("?") ? "&" : "?"}backtrail-frame=${await digestOf(markup)}`;
    found.frames.push({ url: address, html: markup });
    found.uses.push(...frame.uses.map((use) => ({ ...use, frameId, address })));
    if (isWebAddress(listed)) found.sources.set(address, base);
    return { ...frame, address };
  }

  const whole = await filled(html, 0, view.url);
  const isStillThere = !all || (await askPage(tab)).view?.shown === view.shown;
  // Or they may be the next page's.
  return isStillThere ? { ...found, html: whole } : withoutFrames(html);
}

const allFrames = (tabId) => chrome.webNavigation.getAllFrames({ tabId }).catch(() => null);

function withoutFrames(html) {
  const plain = html.replace(PLACEHOLDER, (_, __, source) => source && ` src="${source}"`);
  return { html: plain, frames: [], uses: [], sources: new Map() };
}
