// Chromium shows a request's cookies and referrer only to listeners that slow every request of
// every page. So they are looked up afterwards. Firefox shows them with the rest.

import { headerOf } from "./exchanges.js";

/** The Cookie header that `url` would get now, as a list of one pair or none. */
export async function cookiesFor(url) {
  const cookies = (await chrome.cookies?.getAll({ url, partitionKey: {} })) ?? [];
  const text = cookies.map(({ name, value }) => `${name}=${value}`).join("; ");
  return text ? [["Cookie", text]] : [];
}

/** Adds the document's own `referrer` to its request, if the browser hid that header. */
export function addReferrer({ head }, referrer) {
  if (head && referrer && !headerOf(head.request_headers, "referer"))
    head.request_headers.push(["Referer", referrer]);
}
