// Addresses. The background uses these too.

const CSS_ADDRESS =
  /(@import\s*)?url\(\s*(?:"([^"\\]*)"|'([^'\\]*)'|([^"'()\s\\]*))\s*\)|(@import\s*)["']([^"']*)/gi;

export const isWebAddress = (url) => /^https?:/.test(url);

export const withoutFragment = (url) => url.split("#", 1)[0];

/** An address without its fragment, unless that is a route. */
export const withoutAnchor = (url) => url.replace(/#(?![/!].).*/, "");

/** `{url, isImport}` for each web address in a style sheet. */
export function* cssAddresses(css, base) {
  for (const [, before, double, single, bare, bareImport, imported] of css.matchAll(CSS_ADDRESS)) {
    const reference = double ?? single ?? bare ?? imported;
    const url = /^(data:|#|$)/.test(reference) ? "" : (URL.parse(reference, base)?.href ?? "");
    if (isWebAddress(url))
      yield { url: withoutFragment(url), isImport: Boolean(before ?? bareImport) };
  }
}
