// Uses Backtrail's proxy while it answers, and no proxy while it does not.
//
// A PAC script could name both, but it cannot send loopback sites through a proxy, and after one
// failure Chromium would leave the proxy unused for five minutes.

import { launcherSettings } from "./settings.js";

const RETRY_MILLISECONDS = 1000;
const PATIENCE_MILLISECONDS = 25_000; // the proxy answers within 20 s; this worker is ended at 30

let known = "";

export const isProxied = () => Boolean(known);

export async function followProxy() {
  if (!(await launcherSettings()).proxy) return; // any other browser keeps its own settings
  for (;;) {
    const settings = (await launcherSettings()).proxy;
    const epoch = settings && (await epochAfter(known, settings));
    await (epoch ? useProxy(settings) : useNoProxy());
    // What was cached while nothing was recorded would be missing from later pages' replays.
    // Not awaited: a large cache takes a while, and the proxy could die meanwhile.
    if (epoch && epoch !== known) chrome.browsingData.removeCache({});
    known = epoch;
    if (!epoch) await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
  }
}

// The proxy holds this request until its epoch changes, so its death is noticed at once.
async function epochAfter(known, { host, port }) {
  try {
    const response = await fetch(`http://${host}:${port}/epoch?known=${known}`, {
      cache: "no-store",
      signal: AbortSignal.timeout(PATIENCE_MILLISECONDS),
    });
    return response.ok ? await response.text() : "";
  } catch {
    // A proxy that is only being restarted answers a fresh request.
    return known && epochAfter("", { host, port });
  }
}

function useProxy({ host, port, bypass }) {
  const rules = { singleProxy: { host, port }, bypassList: bypass };
  const value = { mode: "fixed_servers", rules };
  return chrome.proxy.settings.set({ value, scope: "regular_only" });
}

function useNoProxy() {
  return chrome.proxy.settings.clear({ scope: "regular_only" });
}
