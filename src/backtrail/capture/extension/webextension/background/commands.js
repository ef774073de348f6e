// What the extension's own pages ask for.

import { withoutAnchor, withoutFragment } from "../content/urls.js";
import { followSwitch } from "./devtools.js";
import { statusOf } from "./icon.js";
import { loadsIn } from "./loads.js";
import { catchUp, dropWaiting } from "./outbox.js";
import { waiting } from "./queue.js";
import { skipReason } from "./rules.js";
import { call, savePolicy, lastPolicy, refreshPolicy } from "./service.js";
import { mayChooseScripts, readPairing, recordsScripts, setRecordsScripts } from "./settings.js";
import { askPage } from "./tabs.js";

export const POPUP_REQUESTS = {
  async describe({ tab }) {
    const policy = await refreshPolicy();
    const status = await statusOf(tab);
    return {
      ...status,
      app: (await readPairing())?.app,
      isDown: !policy || policy.isDown,
      pausedUntil: policy?.paused_until,
      stopped: policy?.stopped,
      waiting: (await waiting()).length,
      code: await offeredCode(tab),
      mayChooseScripts: await mayChooseScripts(),
      recordsScripts: await recordsScripts(),
    };
  },

  async scripts({ isOn }) {
    await setRecordsScripts(isOn);
    await followSwitch();
    return {};
  },

  past: ({ view }) => call("past", view),

  held: ({ url }) => call("held", { url }),

  erase: ({ preview }) => call("erase", { preview }).then(() => ({})),

  async command({ action, body, tab }) {
    const bodies = action === "forget" ? await stopRecording(tab) : [body];
    let policy;
    for (const each of bodies) policy = await refreshPolicy({ action, body: each });
    await dropWaiting((url) => skipReason(policy, url));
    return { isDown: policy.isDown };
  },

  async pair({ code }) {
    const [, app, token] = /^(https?:\/\/[^/\s]+)\/#(\w+)$/.exec(code.trim()) ?? [];
    if (!app) throw new Error("That is not a pairing code. Copy it from Backtrail’s set-up page.");
    const policy = await call("orders", {}, { app, token });
    if (token !== (await readPairing())?.token && (await lastPolicy())) {
      await dropWaiting(() => true); // they were meant for another archive
      await chrome.storage.local.remove("wishes");
    }
    await chrome.storage.local.set({ pairing: { app, token } });
    await savePolicy(policy);
    await catchUp();
    return {};
  },
};

export const BLOCKED_PAGE_REQUESTS = {
  allow: ({ url }) => call("allow", { url }).then(() => ({})),

  async stepsBack({ url }, { tab }) {
    const last = loadsIn(tab.id).findLast(({ reports }) => reports.has("navigation"));
    return { steps: last && withoutFragment(last.url) === url ? 2 : 1 };
  },
};

/** Stops recording a tab's page. It may be archived under the address that it was loaded by. */
async function stopRecording(tab) {
  const { view = tab } = await askPage(tab.id, "forget");
  const urls = new Set([tab.url, view.url].map(withoutAnchor));
  await dropWaiting((url) => urls.has(withoutAnchor(url)));
  return [...urls].map((url) => ({ url }));
}

/**
 * The pairing code that a tab's set-up page shows.
 * Only one on this machine counts: any site could dress up as it.
 */
async function offeredCode({ id, url }) {
  const origin =
    /^(https?:\/\/(?:127\.0\.0\.1|localhost|\[::1]):\d+)\/setup(\/extension)?(\?|#|$)/.exec(
      url,
    )?.[1];
  if (!origin) return "";
  const func = () => document.getElementById("pairing-code")?.value;
  const [{ result }] = await chrome.scripting.executeScript({ target: { tabId: id }, func });
  return result?.startsWith(`${origin}/#`) ? result : "";
}
