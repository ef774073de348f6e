// Lets the page believe that it is a whole tab on its own site.

document.currentScript?.remove();

const viewerWindow = window.top;
const mainFrame = viewerWindow[0] ?? window;
const isMainFrame = mainFrame === window;

// `top` cannot be replaced, so sources.py points the page's code at this instead.
Object.defineProperty(window, "__btTop", { value: mainFrame, configurable: true });
if (isMainFrame) window.parent = window;

// Scripts compare a message's origin with `location.origin`, or with an origin written out. The
// visit's own was substituted wherever it is written out; the others were left as they were.
const homeOrigin = new NativeURL(replayUrl(settings.home)).origin;
const senderOf = Object.getOwnPropertyDescriptor(MessageEvent.prototype, "origin").get;

function asWrittenInScripts(url) {
  const isSubstituted = [homeOrigin, window.origin].some((origin) => url.startsWith(origin));
  return isSubstituted ? url : restore(url);
}
wrapProperty(MessageEvent.prototype, "origin", { get: asWrittenInScripts });
wrapProperty(HTMLIFrameElement.prototype, "src", { get: asWrittenInScripts });

function mapCookie(cookie) {
  const label = location.hostname.slice(0, -framesBase.hostname.length).split(".").at(-2);
  return String(cookie)
    .replace(/(;\s*domain=\s*)([^;\s]+)/i, (whole, lead, domain) =>
      domain.endsWith(".localhost") ? whole : `${lead}${domain}.${label}.${framesBase.hostname}`,
    )
    .replace(/;\s*expires=([^;]*)/i, (whole, date) => (Date.parse(date) > now() ? "" : whole));
}
wrapProperty(Document.prototype, "cookie", { set: mapCookie });
wrapProperty(Document.prototype, "domain", { set: () => location.hostname });
wrapArguments(History.prototype, "pushState", mappingArgument(2));
wrapArguments(History.prototype, "replaceState", mappingArgument(2));

// A service worker would outlive the visit, so a page gets one that does nothing.
const idle = (members) => Object.assign(new EventTarget(), members);
const registration = idle({
  active: idle({ state: "activated", scriptURL: "", postMessage() {} }),
  installing: null,
  waiting: null,
  scope: `${location.origin}/`,
  pushManager: { getSubscription: async () => null },
  update: async () => registration,
  unregister: async () => true,
});
const serviceWorker = idle({
  controller: null,
  ready: Promise.resolve(registration),
  register: async () => registration,
  getRegistration: async () => undefined,
  getRegistrations: async () => [],
  startMessages() {},
});
wrapProperty(Navigator.prototype, "serviceWorker", { get: () => serviceWorker });

// Pages check for these and do without. Chromium ends a confined page that starts WebRTC, and
// browsers without Connection-Allowlist would let it out.
delete window.RTCPeerConnection;
delete window.webkitRTCPeerConnection;

/** Installs this whole script in a frame that a script fills, since that is never served. */
function installIn(frame) {
  const inner = windowOf.call(frame);
  try {
    const isBlank = inner.location.href === "about:blank" && !/^http/.test(frame.src);
    if (!isBlank || frame.srcdoc || inner.__btUrl) return;
    inner.eval(`(${install})(${JSON.stringify(settings)})`);
  } catch {
    // It belongs to another origin, or is not in a document yet.
  }
}
const windowOf = Object.getOwnPropertyDescriptor(HTMLIFrameElement.prototype, "contentWindow").get;
for (const name of ["contentWindow", "contentDocument"]) {
  wrapProperty(HTMLIFrameElement.prototype, name, {
    get: (value, frame) => {
      installIn(frame);
      return value;
    },
  });
}

const tellViewer = (message) => viewerWindow.postMessage(message, viewer.origin);

/** Handles the viewer's messages, which the page's own listeners never see. */
function onViewerMessage(handle) {
  addEventListener(
    "message",
    (event) => {
      if (senderOf.call(event) !== viewer.origin) return;
      event.stopImmediatePropagation();
      handle(event.data);
    },
    true,
  );
}
