// Another page is another visit, with hosts that this page must never learn. So whenever the
// main frame would leave, it stays, and the viewer is told where it meant to go.

const isWebAddress = (url) => /^https?:/.test(url);
const withoutFragment = (url) => url.split("#")[0];

function follow(reference, newTab = false) {
  const url = NativeURL.parse(reference, document.baseURI)?.href ?? "";
  if (isWebAddress(url)) tellViewer({ follow: restore(url), newTab });
}

const linkOf = (event) => event.composedPath().find((node) => node.matches?.(":any-link"));

function addressOf(link) {
  return NativeURL.parse(link.href.baseVal ?? link.href, document.baseURI)?.href ?? "";
}

function leavesFrame(link) {
  const target = link.getAttribute("target") ?? document.querySelector("base[target]")?.target;
  if (!target || target === "_self") return isMainFrame;
  const selector = `:is(frame, iframe)[name="${CSS.escape(target)}"]`;
  const isSibling = !isMainFrame && !target.startsWith("_");
  return !isSibling && !document.querySelector(selector);
}

/** Points a link at replay, so that the browser's "open in new tab" stays in the archive. */
function mapLink(event) {
  const link = linkOf(event);
  const href = link?.getAttribute("href");
  if (href && replayUrl(href) !== href) nativeSetAttribute.call(link, "href", replayUrl(href));
}
for (const type of ["pointerdown", "contextmenu", "click"]) addEventListener(type, mapLink, true);

function followLink(event) {
  const link = linkOf(event);
  if (!link || event.defaultPrevented || event.button > 1) return;
  const url = addressOf(link);
  const newTab = event.button === 1 || event.ctrlKey || event.metaKey || event.shiftKey;
  const isJump = url.includes("#") && withoutFragment(url) === withoutFragment(location.href);
  if (isWebAddress(url) && (newTab || (leavesFrame(link) && !isJump))) {
    event.preventDefault();
    follow(url, newTab);
  }
}

// The page's own handlers come first, since a single-page app follows its links itself.
for (const type of ["click", "auxclick"]) {
  addEventListener(
    type,
    (event) => {
      if (!linkOf(event)) return;
      const last = (seen) => {
        const goesNoFurther = seen.cancelBubble || seen.currentTarget === window;
        if (seen === event && goesNoFurther) followLink(seen);
      };
      for (const node of event.composedPath()) node.addEventListener(type, last, { once: true });
    },
    true,
  );
}

/**
 * Whether the page may reload: for the reader, or once by itself, as after storing a setting.
 * More would be a loop, or a page that refreshes.
 */
const mayReload = () =>
  navigator.userActivation.isActive ||
  performance.getEntriesByType("navigation")[0]?.type !== "reload";

globalThis.navigation?.addEventListener("navigate", (event) => {
  const { url, sameDocument } = event.destination;
  if (sameDocument || !event.cancelable || !isWebAddress(url)) return;
  if (isMainFrame) {
    const isReload = url === location.href && !event.formData;
    if (isReload && mayReload() && event.navigationType === "reload") return;
    event.preventDefault();
    if (!isReload) follow(url);
    else if (mayReload()) setTimeout(() => location.reload());
  } else if (replayUrl(url) !== url && !url.includes(viewer.host)) {
    event.preventDefault();
    location.replace(replayUrl(url));
  }
});

window.open = (url) => {
  if (url) follow(url, true);
  return null;
};

addEventListener("keydown", (event) => {
  const [target] = event.composedPath();
  const isTyping = target.isContentEditable || target.matches?.("input, textarea, select");
  const isPlain = !(event.metaKey || event.ctrlKey !== event.altKey); // both at once are AltGr
  if (!isTyping && isPlain && "[]".includes(event.key)) tellViewer({ key: event.key });
});
