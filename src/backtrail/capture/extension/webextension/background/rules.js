// Decides as ingest/privacy/rules.py does. Backtrail judges again whatever passes here.

const PRIVATE_SUFFIX = /\.(localhost|local|lan|internal|corp|test|example)$/;

const expressions = new Map();

export const isPaused = ({ paused_until: until }) => Date.parse(until) > Date.now();

/** A number that changes with every pause, whatever the clock does; -1 during one. */
export const epochOf = (policy) => (!policy || isPaused(policy) ? -1 : policy.epoch);

/** Why a view is not recorded; empty if it is. A new route may still show what a pause loaded. */
export function refusal(policy, view, epochAtLoad) {
  const { time, epoch = epochAtLoad } = view.route_of ?? view;
  const sawPause = isPaused(policy) || epoch !== policy.epoch || time < Date.parse(policy.resumed);
  return skipReason(policy, view.url) || (sawPause ? "paused" : "");
}

export function skipReason({ rules, marked }, url, mediaType = "text/html") {
  const address = { ...addressOf(url), mediaType };
  const own = rules.find((rule) => !rule.default && matches(rule, address));
  if (own?.action === "skip") return own.reason;
  if (own?.host && !own.host.includes("*")) return "";
  const applies = (rule) =>
    rule.sign ? shows(rule.sign, address) : matches(rule, address) && !(own?.type && rule.type);
  const byDefault = rules.find((rule) => rule.default && applies(rule));
  return byDefault?.reason ?? (Object.hasOwn(marked, address.host) ? marked[address.host] : "");
}

function addressOf(text) {
  const url = new URL(text);
  return {
    host: url.hostname.replace(/^\[|[\].]$/g, ""),
    port: Number(url.port) || (url.protocol === "https:" ? 443 : 80),
    path: plain(url.pathname),
    pairs: plain(url.search.slice(1)).split("&"),
    route: /^#[/!]./.test(url.hash) ? plain(url.hash) : "",
  };
}

/** Puts part of an address in lower case, with letters and digits unescaped. */
function plain(text) {
  const unescaped = text.replace(/(%[89a-f][\da-f])+|%[\da-f]{2}/gi, (escapes) => {
    const letters = new URLSearchParams(`=${escapes}`).get("");
    return /^([\w.~!*()-]|[^\0-\x7f]+)$/u.test(letters) ? letters : escapes;
  });
  return unescaped.replace(/[|^[\]{}']/g, escape).toLowerCase();
}

function matches({ host, port, path, type }, address) {
  return (
    (!host || coversHost(host, address.host)) &&
    (!port || port === address.port) &&
    (!type || glob(type).test(address.mediaType)) &&
    (!path || coversPath(path, address))
  );
}

function coversHost(pattern, host) {
  if (pattern.includes("*")) return glob(pattern, "(.*\\.)?").test(host);
  return host === pattern || host.endsWith(`.${pattern}`);
}

function coversPath(pattern, { path, pairs, route }) {
  const nameOf = (pair) => pair.split("=")[0];
  const all = pairs.filter(Boolean).sort((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1));
  // A pattern is written without tracking parameters, and an address may have any.
  const names = pattern.split(/[?&]/).slice(1).map(nameOf);
  const named = all.filter((pair) => names.includes(nameOf(pair)));
  const wanted = glob(pattern, "", "([/?&;#.].*)?");
  return [all, named].some((kept) =>
    wanted.test(path + (kept.length ? "?" : "") + kept.join("&") + route),
  );
}

/** Compiles a pattern once: every file of every page is tried against some hundred. */
function expression(source) {
  if (!expressions.has(source)) expressions.set(source, new RegExp(source));
  return expressions.get(source);
}

function glob(pattern, before = "", after = "") {
  const parts = pattern.split("*").map((part) => part.replace(/[\\^$.|?+()[\]{}]/g, "\\$&"));
  return expression(`^${before}${parts.join(".*")}${after}$`);
}

function shows(sign, { host, path, route }) {
  const labels = host.split(".");
  // Without the list of public suffixes this also skips a site such as pay.co.uk.
  const isSubdomain = labels.length > 2 || PRIVATE_SUFFIX.test(host);
  const finds = (source, text) => source && expression(source).test(text);
  return (
    finds(sign.host, host) ||
    (isSubdomain && finds(sign.subdomain && `^(${sign.subdomain})$`, labels[0])) ||
    finds(sign.location, host + path) ||
    finds(sign.location, host + path + route.split("?")[0])
  );
}
