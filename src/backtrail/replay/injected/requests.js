// Sends the requests that scripts make to the visit's hosts. This is for fidelity only: what
// keeps a page off the live web is the response headers, which no script can undo.

const NativeRequest = Request;
const mapResource = (resource) =>
  resource instanceof NativeRequest ? resource : replayUrl(resource);
/** Drops the integrity check from fetch options, since the rewritten body has another digest. */
const withoutIntegrity = (options) =>
  options?.integrity && !(options instanceof NativeRequest) ? { ...options, integrity: "" } : options;
const mappingResource = (args) =>
  args.map((value, index) => (index ? withoutIntegrity(value) : mapResource(value)));

wrapArguments(globalThis, "fetch", mappingResource);
wrapArguments(globalThis, "Request", mappingResource);
wrapArguments(globalThis.XMLHttpRequest?.prototype, "open", mappingArgument(1));
wrapArguments(globalThis.Navigator?.prototype, "sendBeacon", mappingArgument(0));
wrapArguments(globalThis.Worklet?.prototype, "addModule", mappingArgument(0));
const mappingKey = (args) => args.map((value, index) => (index ? value : mapResource(value)));
for (const name of ["add", "put", "match", "matchAll", "keys", "delete"]) {
  wrapArguments(globalThis.Cache?.prototype, name, mappingKey);
}
wrapArguments(globalThis.CacheStorage?.prototype, "match", mappingKey);
wrapArguments(globalThis.Cache?.prototype, "addAll", ([all]) => [[...all].map(mapResource)]);
for (const name of ["EventSource", "Audio"]) {
  wrapArguments(globalThis, name, mappingArgument(0));
}
wrapArguments(globalThis, "importScripts", (args) => args.map(replayUrl));

function mapTargetOrigin(target) {
  if (typeof target === "string") return replayUrl(target);
  // A library's own `postMessage` may take another window here, which must not be touched.
  const isOptions = target && Object.getPrototypeOf(target) === Object.prototype;
  if (!isOptions || !target.targetOrigin) return target;
  return { ...target, targetOrigin: replayUrl(target.targetOrigin) };
}

// sources.py points the page's code at these.
Object.defineProperties(globalThis, {
  __btUrl: { value: replayUrl, configurable: true },
  __btMessage: {
    value: (...args) => args.map((value, index) => (index === 1 ? mapTargetOrigin(value) : value)),
    configurable: true,
  },
});
