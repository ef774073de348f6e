// Sends captures in order. Only one that cannot be sent is written to the browser's disk.

import * as queue from "./queue.js";
import { isPaused, skipReason } from "./rules.js";
import { withoutSecrets } from "./secrets.js";
import { UnreachableError, VERSION, call, lastPolicy, refreshPolicy } from "./service.js";
import { serial } from "./serial.js";

const CANNOT_STORE = 409;

const inTurn = serial((work) => work());

/** Sends a capture. Resolves to the reason if Backtrail will not have the page. */
export const send = async (capture) => (await deliver(capture)).skipped ?? "";

/** Sends or queues a capture. Resolves to Backtrail's answer, which is empty if it was queued. */
export function deliver(capture) {
  const message = { version: VERSION, ...capture };
  return inTurn(async () => {
    const answer = (await sendWaiting()) && (await attempt(message));
    if (answer) return answer;
    const body = new Blob([withoutSecrets(message)]);
    await queue.add(capture.view.url, body, { isFiles: capture.kind === "files" });
    return {};
  });
}

export async function catchUp() {
  await refreshPolicy();
  await inTurn(() => queue.trim().then(sendWaiting));
}

export const dropWaiting = (isUnwanted) => inTurn(() => queue.removeWhere(isUnwanted));

/** Sends the queued captures, and resolves to whether all went. None goes during a pause. */
async function sendWaiting() {
  const policy = await lastPolicy();
  if (!policy || policy.isDown || isPaused(policy)) return false;
  for (const { id, url, body } of await queue.waiting()) {
    if (!skipReason(policy, url) && !(await attempt(body))) return false;
    await queue.remove(id);
  }
  return true;
}

/** Posts a capture once. Resolves to Backtrail's answer, or null if it is worth trying again. */
function attempt(body) {
  return call("capture", body).catch((error) => {
    if (error instanceof UnreachableError || error.status === CANNOT_STORE) return null;
    console.error(`Backtrail refused a capture: ${error.message}`);
    return {};
  });
}
