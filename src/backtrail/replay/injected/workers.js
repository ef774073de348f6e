// Code that a script makes itself is never served, so it is prepared here as the server would.

const NativeBlob = Blob;
const createObjectURL = NativeURL.createObjectURL;
const blobs = new Map();

const mapImports = (code) =>
  code.replace(
    /(\b(?:from|import)\s*\(?\s*["'`])(https?:\/\/[^/\s"'`]+\/)/g,
    (_, lead, origin) => lead + replayUrl(origin),
  );

wrapArguments(globalThis, "Blob", (args) =>
  Array.isArray(args[0]) && /script/.test(args[1]?.type)
    ? [args[0].map((part) => (typeof part === "string" ? mapImports(part) : part)), args[1]]
    : args,
);
NativeURL.createObjectURL = new Proxy(createObjectURL, {
  apply(target, self, [blob]) {
    const url = target.call(self, blob);
    blobs.set(url, blob);
    return url;
  },
});
wrapArguments(NativeURL, "revokeObjectURL", (args) => {
  blobs.delete(args[0]);
  return args;
});

function workerUrl(reference) {
  const blob = blobs.get(String(reference));
  if (!blob) return replayUrl(reference);
  const start = `(${install})(${JSON.stringify(settings)});\n`;
  return createObjectURL(new NativeBlob([start, blob], { type: "text/javascript" }));
}

for (const name of ["Worker", "SharedWorker"]) {
  wrapArguments(globalThis, name, ([url, ...rest]) => [workerUrl(url), ...rest]);
}
