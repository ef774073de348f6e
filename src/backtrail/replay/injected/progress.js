// Tells the viewer how the page is getting on: what it shows, its route, and where it is scrolled.

const QUIET_MS = 800;
const SETTLING_MS = 6000;
const RESTORING_MS = 5000;

let hasReaderActed = false;
for (const type of ["wheel", "pointerdown", "keydown"]) {
  addEventListener(type, () => (hasReaderActed = true), { capture: true, passive: true });
}

onViewerMessage((message) => {
  if (message.open && isMainFrame) {
    goToRoute(replayUrl(message.open), message.hasBeenThere).then((isOpen) => tellViewer({ isOpen }));
  }
  // A frame that has only some of its words would scroll the page away from it.
  const quote = { exact: message.passage, prefix: message.prefix };
  if (message.passage) showPassage(quote, { mustBeWhole: !isMainFrame });
  if (message.position && isMainFrame) restorePosition(message.position);
  showHighlights(message.highlights, message.isNew);
});
addEventListener("DOMContentLoaded", () => tellViewer({ ready: true }), { once: true });
document.addEventListener("selectionchange", tellSelection);

/** Sends the page's text once it has stopped loading and changing, or has had long enough. */
function tellWhenSettled() {
  const deadline = performance.now() + SETTLING_MS;
  let wasBusy = true;
  const observers = [MutationObserver, PerformanceObserver].map(
    (Observer) => new Observer(() => (wasBusy = true)),
  );
  observers[0].observe(document, { childList: true, characterData: true, subtree: true });
  observers[1].observe({ type: "resource" });
  const timer = setInterval(() => {
    const isQuiet = !wasBusy && document.readyState === "complete";
    wasBusy = false;
    if (!isQuiet && performance.now() < deadline) return;
    clearInterval(timer);
    for (const observer of observers) observer.disconnect();
    tellViewer({ settled: [...textNodes(document)].map((node) => node.data).join("") });
  }, QUIET_MS);
}

/**
 * Tells the viewer where the reader has scrolled.
 * `path` leads from the root to the element that scrolls, by each one's place among its siblings.
 */
function tellPosition({ target }) {
  const element = target === document ? document.scrollingElement : target;
  const isLarge = element?.clientHeight * element?.clientWidth > (innerHeight * innerWidth) / 3;
  if (!isLarge || !hasReaderActed) return;
  const path = [];
  for (let each = element; each.parentElement; each = each.parentElement) {
    path.unshift([...each.parentElement.children].indexOf(each));
  }
  tellViewer({ position: { path, top: element.scrollTop, url: restore(location.href) } });
}

/** Scrolls back to a position, and keeps trying while the page may still be growing. */
function restorePosition({ path, top, url }) {
  const deadline = performance.now() + RESTORING_MS;
  const timer = setInterval(() => {
    if (hasReaderActed || performance.now() > deadline) return clearInterval(timer);
    const element = path.reduce((each, place) => each?.children[place], document.documentElement);
    if (url === restore(location.href)) element?.scrollTo({ top, behavior: "instant" });
  }, 100);
}

if (isMainFrame) {
  addEventListener("DOMContentLoaded", tellWhenSettled, { once: true });
  addEventListener("scrollend", tellPosition, true);
  globalThis.navigation?.addEventListener("currententrychange", ({ navigationType }) => {
    tellViewer({ route: restore(location.href), isStep: navigationType === "push" });
  });
}
