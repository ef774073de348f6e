// Talks to Backtrail, and remembers its last policy (the rules and the pause) for when it is down.
// The stored names and the address stay as release 0.1.0 had them: "orders" and "wishes".

import { serial } from "./serial.js";
import { readPairing, stored } from "./settings.js";

const TIMEOUT_MS = 25_000; // this worker is ended after 30 s of waiting
const FOREVER = "9999-12-31T00:00:00Z";
const RETRY_LATER = [401, 403, 429];

/** The version of the messages that are sent to Backtrail. */
export const VERSION = 2;

export class UnreachableError extends Error {}

class RefusedError extends Error {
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
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    answer = await response.json();
  } catch {
    throw new UnreachableError("Backtrail does not answer.");
  }
  if (RETRY_LATER.includes(response.status))
    throw new UnreachableError("Backtrail refuses this browser.");
  if (!response.ok) throw new RefusedError(answer.error, response.status);
  return answer;
}

const listeners = [];
let latest = null; // a promise of the policy
let isBrowsing = false;
let next = null; // a refresh that has yet to begin, and so can serve any number of callers

/** `listener` is called whenever the policy changes. */
export const onPolicyChange = (listener) => listeners.push(listener);

/** The rules and the pause as last heard, with `isDown` and `epoch`; nothing if they never were. */
export const lastPolicy = () => (latest ??= stored("orders"));

chrome.storage.local.onChanged.addListener((changes) => changes.orders && (latest = null));

export async function savePolicy(policy) {
  const old = await lastPolicy();
  const isNewPause = policy?.pauses?.some((name) => !old?.pauses?.includes(name));
  policy &&= { ...policy, epoch: (policy.epoch ?? old?.epoch ?? 0) + (isNewPause ? 1 : 0) };
  if (JSON.stringify(policy) === JSON.stringify(old)) return old;
  latest = Promise.resolve(policy);
  await chrome.storage.local.set({ orders: policy ?? null });
  for (const listener of listeners) listener();
  return policy;
}

/**
 * Passes on a `{action, body}` from the pop-up, after any that are waiting, and fetches the policy.
 * If Backtrail is down the command waits, and holds here meanwhile.
 */
export const refreshPolicy = (command = null) => (command ? refresh(command) : (next ??= refresh()));

/** Notes that a page is opening, so that Backtrail holds its heavy work back. */
export async function noteBrowsing() {
  isBrowsing = true;
  if ((await lastPolicy())?.is_busy) refreshPolicy();
}

const refresh = serial(async (command = null) => {
  if (!command) next = null;
  if (!(await readPairing())) return undefined;
  const commands = [...((await stored("wishes")) ?? []), ...(command ? [command] : [])];
  const hadCommands = commands.length > 0;
  let policy = await lastPolicy();
  let failure = null;
  if (command) await chrome.storage.local.set({ wishes: commands });
  try {
    for (; commands.length; commands.shift()) {
      await call(commands[0].action, commands[0].body).catch((error) => {
        if (error instanceof UnreachableError) throw error;
        failure = error;
      });
    }
    const request = {
      version: VERSION,
      known: policy?.isDown ? "" : policy?.tag,
      is_browsing: isBrowsing,
    };
    isBrowsing = false;
    const askedAt = Date.now();
    const answer = await call("orders", request);
    if (answer) policy = byOwnClock(answer, askedAt);
  } catch {
    policy &&= { ...policy, ...(command && effectOf(command, policy)), isDown: true };
  }
  if (hadCommands) await chrome.storage.local.set({ wishes: commands });
  policy = await savePolicy(policy);
  if (command && failure) throw failure;
  return policy;
});

/** Converts a policy's `resumed` to the browser's clock, by which pages are timed. */
function byOwnClock({ now, resumed, ...policy }, askedAt) {
  const ago = Date.parse(now) - Date.parse(resumed);
  return { ...policy, resumed: resumed && new Date(askedAt - ago).toISOString() };
}

function effectOf({ action, body }, { rules, epoch }) {
  if (action === "pause") return { paused_until: body.until ?? FOREVER, epoch: epoch + 1 };
  if (action === "resume") return { paused_until: null, resumed: new Date().toISOString() };
  if (action !== "skip") return {};
  const rule = { host: new URL(body.url).hostname, action: "skip", reason: "your rule" };
  return { rules: [rule, ...rules] };
}
