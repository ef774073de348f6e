// Tells the launcher and the set-up page that this browser has the extension.

import { lastPolicy } from "./service.js";
import { launcherSettings, readPairing, recordsScripts } from "./settings.js";
import { isApp } from "./tabs.js";

/** The launcher holds the first page back until it hears this. */
export async function notifyLauncher() {
  const { launcher } = await launcherSettings();
  if (launcher) await fetch(launcher, { method: "POST", cache: "no-store" }).catch(() => {});
}

/** For the page at `url`, which only learns whether it is the one that this is paired with. */
export async function describeSetUp(url) {
  if (!(await readPairing())) return { state: "unpaired" };
  if (!(await isApp(url)) || (await lastPolicy())?.isDown) return { state: "elsewhere" };
  return { state: (await recordsScripts()) ? "scripts" : "pages" };
}
