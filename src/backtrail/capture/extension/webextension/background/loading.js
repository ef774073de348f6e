// Which tabs are loading a page. Work that can wait does, so that the page has the machine.

const MAX_WAIT_MS = 1500; // a download never completes, and some pages hardly do

const loading = new Map(); // by tab: `{promise, resolve, timer}`

export function noteLoading(tab) {
  if (loading.has(tab)) return;
  const { promise, resolve } = Promise.withResolvers();
  loading.set(tab, { promise, resolve, timer: setTimeout(noteLoaded, MAX_WAIT_MS, tab) });
}

export function noteLoaded(tab) {
  const { resolve, timer } = loading.get(tab) ?? {};
  loading.delete(tab);
  clearTimeout(timer);
  resolve?.();
}

/** Resolves once the tab's page has loaded, or has had time enough. */
export const loaded = async (tab) => loading.get(tab)?.promise;
