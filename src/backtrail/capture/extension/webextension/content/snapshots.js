// Takes a snapshot, and hands it to the rest of the extension.

import { snapshotLayout } from "../layout.js";
import { escapeText, snapshotMarkup } from "./markup.js";
import { Pacer } from "./pacer.js";

const PIECE_LENGTH = 2 ** 16;
const MAX_LAYOUT_LENGTH = 8_000_000;
const NODES_A_STEP = 500;

/** Asks the background. The answer is empty if none comes, as after an extension update. */
export async function ask(type, request = {}) {
  try {
    return (await chrome.runtime.sendMessage({ type, ...request })) ?? {};
  } catch {
    return {};
  }
}

/**
 * Takes a snapshot.
 * `html` and `layout` are lists of strings, which are never joined in the page.
 */
export async function takeSnapshot(watcher, { since, withLayout }) {
  const { parts: html, held, uses } = await snapshotMarkup(since, watcher.feeds);
  const remnants = watcher.remnants(held);
  for (const text of remnants.flat()) held.add(text);
  html.push(...remnants.map(asArticle));
  return { html, held, uses, layout: withLayout ? await asJson(await snapshotLayout()) : [] };
}

/**
 * Sends a snapshot to the background in pieces.
 * `began` comes with a view's first snapshot, and has its arrival looked up.
 */
export async function sendSnapshot(view, began, snapshot) {
  const port = chrome.runtime.connect();
  const answer = new Promise((resolve) => {
    port.onMessage.addListener(resolve);
    port.onDisconnect.addListener(() => resolve({}));
  });
  const pacer = new Pacer();
  for (const field of ["html", "layout"]) {
    for (const piece of piecesOf(snapshot[field])) {
      port.postMessage({ field, piece });
      if (pacer.isDue) await pacer.pause();
    }
  }
  port.postMessage({ view, began, uses: snapshot.uses });
  return answer.finally(() => port.disconnect());
}

/** Sends only the unsaved paragraphs of a page that is being left: a snapshot takes too long. */
export function sendRemnants(view, remnants) {
  if (!remnants.length) return;
  const head =
    '<!doctype html><meta charset="utf-8"><style>body{max-width:40em;margin:2em auto}</style>';
  const html = head + remnants.map(asArticle).join("");
  ask("capture", { kind: "snapshot", view, html, is_remnant: true });
}

const asArticle = (texts) => `<article><p>${texts.map(escapeText).join("</p><p>")}</p></article>`;

/** A layout as pieces of JSON. Empty if it is too large: the markup alone is then read. */
async function asJson({ nodes, ...rest }) {
  const parts = [`${JSON.stringify(rest).slice(0, -1)},"nodes":[`];
  const pacer = new Pacer();
  let length = 0;
  for (let start = 0; start < nodes.length; start += NODES_A_STEP) {
    const step = JSON.stringify(nodes.slice(start, start + NODES_A_STEP)).slice(1, -1);
    parts.push(start ? `,${step}` : step);
    if ((length += step.length) > MAX_LAYOUT_LENGTH) return [];
    if (pacer.isDue) await pacer.pause();
  }
  return [...parts, "]}"];
}

function* piecesOf(parts) {
  let piece = "";
  for (const part of parts) {
    piece += part;
    while (piece.length >= PIECE_LENGTH) {
      // Not through the middle of a character.
      const end = PIECE_LENGTH - (piece.codePointAt(PIECE_LENGTH - 2) > 0xffff ? 0 : 1);
      yield piece.slice(0, end);
      piece = piece.slice(end);
    }
  }
  yield piece;
}
