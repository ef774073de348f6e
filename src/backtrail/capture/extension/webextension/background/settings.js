// Where Backtrail is, from the launcher or from pairing by hand. No page can read either.

/** Read every time: the launcher may have been run again with other ports. */
export async function launcherSettings() {
  try {
    return await (await fetch(chrome.runtime.getURL("settings.json"))).json();
  } catch {
    return {};
  }
}

/** `{app, token}`, if there is a pairing. */
export async function readPairing() {
  return (await launcherSettings()).pairing ?? (await stored("pairing"));
}

export async function stored(name) {
  return (await chrome.storage.local.get(name))[name];
}
