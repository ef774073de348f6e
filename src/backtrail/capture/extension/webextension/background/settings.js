// Where Backtrail is, from the launcher or from pairing by hand. No page can read either.

const REREAD_MS = 1000; // the launcher may be run again, with another port

let latest = { time: -Infinity };

export function launcherSettings() {
  if (performance.now() - latest.time > REREAD_MS) {
    const read = fetch(chrome.runtime.getURL("settings.json")).then((file) => file.json());
    latest = { time: performance.now(), settings: read.catch(() => ({})) };
  }
  return latest.settings;
}

/** The pairing, `{app, token}`, if there is one. */
export async function readPairing() {
  return (await launcherSettings()).pairing ?? (await stored("pairing"));
}

/**
 * Whether recording scripts is the user's choice.
 * It is only in a Chromium that they started, where it costs a warning bar.
 */
export async function mayChooseScripts() {
  return Boolean(chrome.debugger) && !(await launcherSettings()).scripts;
}

export async function recordsScripts() {
  return !(await mayChooseScripts()) || Boolean(await stored("scripts"));
}

export const setRecordsScripts = (scripts) => chrome.storage.local.set({ scripts });

export async function stored(name) {
  return (await chrome.storage.local.get(name))[name];
}
