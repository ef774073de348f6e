// Tells the launcher and the set-up page that this browser has the extension.

import { lastPolicy } from "./service.js";
import { launcherSettings, readPairing, recordsScripts } from "./settings.js";
import { isApp } from "./tabs.js";

/** Tells the launcher that the extension runs. It holds the first page back until then. */
export async function notifyLauncher() {
  const { launcher } = await launcherSettings();
  if (launcher) await fetch(launcher, { method: "POST", cache: "no-store" }).catch(() => {});
}

/** The state for the set-up page at `url`, which learns no more unless this is paired with it. */
export async function describeSetUp(url) {
  if (!(await readPairing())) return { state: "unpaired" };
  if (!(await isApp(url)) || (await lastPolicy())?.isDown) return { state: "elsewhere" };
  return { state: (await recordsScripts()) ? "scripts" : "pages" };
}
