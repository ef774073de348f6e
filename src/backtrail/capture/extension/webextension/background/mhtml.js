// Pictures and style sheets of other origins, as Chromium holds them for a tab. It asks for none.

import { asUtf8, exchangeOf } from "./exchanges.js";

const MAX_TRIES = 4;

/**
 * The files that a tab shows, as exchanges by address.
 * The documents are left out: they hold what was typed.
 */
export async function filesShownIn(tabId) {
  // Chromium sometimes deletes its temporary file before that can be read.
  for (let tries = 0; tries < MAX_TRIES; tries += 1) {
    const mhtml = await save(tabId).catch(() => null);
    if (mhtml !== null) return partsOf(mhtml);
  }
  return new Map();
}

const save = (tabId) =>
  new Promise((resolve) =>
    chrome.pageCapture.saveAsMHTML({ tabId }, (saved) =>
      resolve(chrome.runtime.lastError ? "" : saved.text()),
    ),
  );

function partsOf(mhtml) {
  const boundary = /boundary="([^"]+)"/.exec(mhtml.slice(0, 100_000))?.[1];
  const files = new Map();
  for (const part of boundary ? mhtml.split(`\r\n--${boundary}`).slice(1) : []) {
    const end = part.indexOf("\r\n\r\n");
    const head = part.slice(0, end).replace(/\r\n[ \t]+/g, "");
    const field = (name) => new RegExp(`^Content-${name}: (.*)`, "mi").exec(head)?.[1] ?? "";
    const [url, type, text] = [field("Location"), field("Type"), part.slice(end + 4)];
    if (end < 0 || /html/.test(type)) continue;
    const response = [["Content-Type", type]];
    const file = exchangeOf({
      url,
      destination: type === "text/css" ? "style" : "image",
      response,
    });
    if (field("Transfer-Encoding") === "base64")
      files.set(url, { ...file, body: text.replace(/\s+/g, "") });
    else files.set(url, { ...(type === "text/css" ? asUtf8(file) : file), body: unquoted(text) });
  }
  return files;
}

/** Converts quoted-printable to Base64. */
function unquoted(text) {
  const bytes = new TextEncoder().encode(text.replace(/=\r\n/g, ""));
  let length = 0;
  for (let at = 0; at < bytes.length; at += 1) {
    const isEscape = bytes[at] === 0x3d;
    const escaped = isEscape && parseInt(String.fromCharCode(bytes[at + 1], bytes[at + 2]), 16);
    bytes[length++] = isEscape ? escaped : bytes[at];
    if (isEscape) at += 2;
  }
  return bytes.subarray(0, length).toBase64();
}
