// Talks to Backtrail, and remembers its last orders for the times when it does not answer.

import { serial } from "./serial.js";
import { readPairing, stored } from "./settings.js";

const PATIENCE_MS = 25_000; // this worker is ended after 30 s of waiting
const FOREVER = "9999-12-31T00:00:00Z";
const NOT_NOW = [401, 403, 429];

/** Of the messages that are sent to Backtrail. */
export const VERSION = 2;

export class OutOfReach extends Error {}

class Refused extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export async function call(action, body = {}, pairing = null) {
  const { app, token } = pairing ?? (await readPairing()) ?? {};
  let response, answer;
  try {
    response = await fetch(new URL(`/api/extension/${action}`, app), {
      method: "POST",
      headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
      body: body instanceof Blob ? body : JSON.stringify(body),
      credentials: "omit",
      redirect: "error",
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    answer = await response.json();
  } catch {
    throw new OutOfReach("Backtrail does not answer.");
  }
  if (NOT_NOW.includes(response.status)) throw new OutOfReach("Backtrail refuses this browser.");
  if (!response.ok) throw new Refused(answer.error, response.status);
  return answer;
}

const listeners = [];
let latest = null; // a promise of the orders
let isBrowsing = false;
let next = null; // a refresh that has yet to begin, and so can serve any number of callers

/** `listener` is called whenever the orders change. */
export const onOrders = (listener) => listeners.push(listener);

/** The rules and the pause as last heard, with `isDown` and `epoch`; nothing if they never were. */
export const lastOrders = () => (latest ??= stored("orders"));

chrome.storage.local.onChanged.addListener(({ orders }) => orders && (latest = null));

export async function keepOrders(orders) {
  const old = await lastOrders();
  const isNewPause = orders?.pauses?.some((name) => !old?.pauses?.includes(name));
  orders &&= { ...orders, epoch: (orders.epoch ?? old?.epoch ?? 0) + (isNewPause ? 1 : 0) };
  if (JSON.stringify(orders) === JSON.stringify(old)) return old;
  latest = Promise.resolve(orders);
  await chrome.storage.local.set({ orders: orders ?? null });
  for (const listener of listeners) listener();
  return orders;
}

/**
 * Passes on a `{action, body}` from the pop-up, after any that are waiting, and fetches the orders.
 * If Backtrail is down the wish waits, and holds here meanwhile.
 */
export const refreshOrders = (wish = null) => (wish ? refresh(wish) : (next ??= refresh()));

/** Backtrail holds its heavy work back for as long as pages are being opened. */
export async function noteBrowsing() {
  isBrowsing = true;
  if ((await lastOrders())?.is_busy) refreshOrders();
}

const refresh = serial(async (wish = null) => {
  if (!wish) next = null;
  if (!(await readPairing())) return undefined;
  const wishes = [...((await stored("wishes")) ?? []), ...(wish ? [wish] : [])];
  const hadWishes = wishes.length > 0;
  let orders = await lastOrders();
  let failure = null;
  if (wish) await chrome.storage.local.set({ wishes });
  try {
    for (; wishes.length; wishes.shift()) {
      await call(wishes[0].action, wishes[0].body).catch((error) => {
        if (error instanceof OutOfReach) throw error;
        failure = error;
      });
    }
    const request = {
      version: VERSION,
      known: orders?.isDown ? "" : orders?.tag,
      is_browsing: isBrowsing,
    };
    isBrowsing = false;
    orders = (await call("orders", request)) ?? orders;
  } catch {
    orders &&= { ...orders, ...(wish && effectOf(wish, orders)), isDown: true };
  }
  if (hadWishes) await chrome.storage.local.set({ wishes });
  orders = await keepOrders(orders);
  if (wish && failure) throw failure;
  return orders;
});

function effectOf({ action, body }, { rules, epoch }) {
  if (action === "pause") return { paused_until: body.until ?? FOREVER, epoch: epoch + 1 };
  if (action === "resume") return { paused_until: null, resumed: new Date().toISOString() };
  if (action !== "skip") return {};
  const rule = { host: new URL(body.url).hostname, action: "skip", reason: "your rule" };
  return { rules: [rule, ...rules] };
}
