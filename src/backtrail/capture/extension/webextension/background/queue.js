// Captures that wait, on disk, while Backtrail is down. When there are too many, the oldest go:
// first pictures and other files, and only then pages.

const MAX_CAPTURES = 5000;
export const MAX_BYTES = 2 ** 30;
const MAX_AGE_MS = 7 * 86_400_000;

let opening = null;

/** The queued captures, `{id, url, time, body}`, oldest first. A body is an unread Blob. */
export const waiting = () => transact((store) => store.getAll());

export const remove = (id) => transact((store) => store.delete(id));

export async function add(url, body, { isFiles = false } = {}) {
  await transact((store) => store.add({ url, body, isFiles, time: Date.now() }));
  await trim();
}

const pagesFirst = (a, b) => Number(Boolean(a.isFiles)) - Number(Boolean(b.isFiles));

export async function trim() {
  let [count, bytes] = [0, 0];
  for (const { id, time, body } of (await waiting()).reverse().sort(pagesFirst)) {
    count += 1;
    bytes += body.size;
    if (count > MAX_CAPTURES || bytes > MAX_BYTES || time < Date.now() - MAX_AGE_MS)
      await remove(id);
  }
}

export async function removeWhere(isUnwanted) {
  for (const { id, url } of await waiting()) if (isUnwanted(url)) await remove(id);
}

async function transact(request) {
  opening ??= open();
  const store = (await opening).transaction("captures", "readwrite").objectStore("captures");
  return outcome(request(store));
}

function open() {
  const request = indexedDB.open("queue");
  request.onupgradeneeded = () =>
    request.result.createObjectStore("captures", { keyPath: "id", autoIncrement: true });
  return outcome(request);
}

function outcome(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}
