// Recorded addresses to replay addresses and back. replay_hosts.py spells origins the same way.

const NativeURL = URL;
const viewer = new NativeURL(settings.viewer);
const framesBase = new NativeURL(settings.frames); // each origin's host is beneath this
const escapedBase = framesBase.hostname.replaceAll(".", "\\.");
const REPLAY_ORIGIN = new RegExp(
  `(https?:)?//([\\w.-]{1,180})\\.(https?)(?:-(\\d+))?\\.${escapedBase}(?::\\d+)?`,
  "g",
);
const PLAIN_HOST = /^(?=.{1,130}$)[\w-]{1,63}(\.[\w-]{1,63})*$/;

function adler32(text) {
  let low = 1;
  let high = 0;
  for (const character of text) {
    low = (low + character.charCodeAt(0)) % 65521;
    high = (high + low) % 65521;
  }
  return high * 65536 + low;
}

function spellHost(host) {
  if (host.startsWith("[")) return `ipv6-${host.slice(1, -1).replaceAll(":", "-")}-literal`;
  if (PLAIN_HOST.test(host)) return host;
  const abbreviation = `abridged-${adler32(host)}`;
  settings.abridged[abbreviation] = host;
  return abbreviation;
}

/** Turns every replay address in `text` back into the recorded one. */
function restore(text) {
  return text.replace(REPLAY_ORIGIN, (_, hasScheme, host, scheme, port) => {
    const address = /^ipv6-([0-9a-f-]+)-literal$/.exec(host);
    if (address) host = `[${address[1].replaceAll("-", ":")}]`;
    else if (Object.hasOwn(settings.abridged, host)) host = settings.abridged[host];
    return `${hasScheme ? `${scheme}:` : ""}//${host}${port ? `:${port}` : ""}`;
  });
}

const recordedBase = restore(globalThis.origin).startsWith("http")
  ? restore(globalThis.origin)
  : settings.home;

/** The replay address of a reference. Anything without a host is right as it is. */
function replayUrl(reference) {
  const text = String(reference);
  if (!/^\s*(https?:|[/\\]{2})/i.test(text) || !NativeURL.canParse(text, recordedBase)) {
    return reference;
  }
  const url = new NativeURL(restore(text), recordedBase);
  const label = `${spellHost(url.hostname)}.${url.protocol.slice(0, -1)}`;
  const host = `${label}${url.port && `-${url.port}`}.${framesBase.host}`;
  return `${viewer.protocol}//${host}${url.pathname}${url.search}${url.hash}`;
}

/** Passes a function's arguments through `change`, leaving it as native as it looked. */
function wrapArguments(owner, name, change) {
  if (!owner?.[name]) return;
  owner[name] = new Proxy(owner[name], {
    apply: (target, self, args) => Reflect.apply(target, self, change(args, self)),
    construct: (target, args, newTarget) => Reflect.construct(target, change(args), newTarget),
  });
}

/** Passes a property's values through `get` on their way out and `set` on their way in. */
function wrapProperty(owner, name, { get, set }) {
  const native = owner && Object.getOwnPropertyDescriptor(owner, name);
  if (!native) return;
  const wrapped = { ...native };
  if (get) {
    wrapped.get = function () {
      return get(native.get.call(this), this);
    };
  }
  if (set) {
    wrapped.set = function (value) {
      native.set.call(this, set(value, this));
    };
  }
  Object.defineProperty(owner, name, wrapped);
}

const mappingArgument = (place) => (args) =>
  args.map((value, index) => (index === place ? replayUrl(value) : value));
