// Cookies, credentials and typed passwords, which Backtrail takes out of bodies that repeat them.
// They are held in memory only: a capture that has to wait on disk is cleaned here instead.

import { base64ToText, textToBase64 } from "./bytes.js";
import { mediaTypeOf } from "./exchanges.js";

const MAX_HEADERS = 100;
const MAX_PASSWORDS = 20;
const PASSWORD_LIFE_MS = 600_000;
const MIN_PASSWORD_LENGTH = 6;
const TOKEN = /(?=[\w%+/.~-]*\d)[\w%+/.~-]{16,}/g;
const TEXT_TYPE = /html|json|xml|script|^text\//;

let passwords = [];

const siteOf = (url) => new URL(url).hostname.split(".").slice(-2).join(".");

export function notePassword(url, password) {
  const entry = { site: siteOf(url), password: password.slice(0, 1000), time: Date.now() };
  passwords = [entry, ...passwords].slice(0, MAX_PASSWORDS);
}

/** The secret headers of one document, and the passwords typed on its site. */
export class Secrets {
  #headers = new Map();

  add(pairs) {
    for (const [name, value] of pairs) {
      this.#headers.set(`${name}: ${value}`, [name, value]);
      if (this.#headers.size > MAX_HEADERS) this.#headers.delete(this.#headers.keys().next().value);
    }
  }

  for(url) {
    passwords = passwords.filter(({ time }) => time > Date.now() - PASSWORD_LIFE_MS);
    const typed = passwords.filter(({ site }) => site === siteOf(url));
    return { headers: [...this.#headers.values()], typed: typed.map(({ password }) => password) };
  }
}

/** A capture as JSON, with no secret in it or beside it. */
export function withoutSecrets({ secrets: { headers = [], typed = [] } = {}, ...capture }) {
  const tokens = headers.flatMap(([name, value]) => {
    const own = /^set-cookie$/i.test(name) ? value.split(";", 1)[0] : value;
    return own.replace(/(^|;)[^=;\s]*=|; [^=;]*=/g, " ").match(TOKEN) ?? [];
  });
  const values = [...new Set([...tokens, ...typed.filter((p) => p.length >= MIN_PASSWORD_LENGTH)])];
  const clean = (text) => values.reduce((rest, value) => rest.replaceAll(value, "REDACTED"), text);
  return JSON.stringify(capture, function (name, value) {
    if (name === "request_body" || name === "credentials") return undefined;
    if (name === "html" || name === "layout" || name === "text") return clean(value);
    if (name !== "body" || !values.length || !TEXT_TYPE.test(mediaTypeOf(this))) return value;
    const text = base64ToText(value);
    return values.some((each) => text.includes(each)) ? textToBase64(clean(text)) : value;
  });
}
