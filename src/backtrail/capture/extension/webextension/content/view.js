// One page in one tab: when to take its snapshots, and what to report of its reading.

import { ReadingTimer } from "./reading-timer.js";
import { ask, sendRemnants, sendSnapshot, takeSnapshot } from "./snapshots.js";
import { textOf } from "./text.js";
import { TextWatcher } from "./text-watcher.js";
import { withoutAnchor } from "./urls.js";
import { onFileLoad } from "./uses.js";

const QUIET_MS = 400;
const MAX_WAIT_MS = 2000; // for a page that never falls quiet
// Snapshots of a page that keeps changing come ever more seldom. Remnants fill the gaps.
const FIRST_GAP_MS = 1000;
const GAP_GROWTH = 1.2;
const MAX_SCREENSHOT_TRIES = 3;
const MIN_ROUTE_TEXT = 12;
const DRAWING_MS = 200;
const MAX_ADDRESSES = 100; // a map has a new one wherever it is left to rest

function routeOf({ pathname, search, hash }) {
  const [place, ...query] = (/^#[/!]./.test(hash) ? hash : "").split("?");
  return { place: pathname + place, search: search + query.join("?") };
}

export class View {
  refusal = "";
  #route;
  #began;
  #onNewRoute;
  #watcher;
  #permit = null;
  #hasInteraction = false;
  #movedAt = null; // when the address last stopped being this page's
  #hasNewText = true;
  #pictures = new Set();
  #ending = new AbortController();
  #isOver = false;
  #isBusy = false;
  #snapshots = 0;
  #screenshotTries = 0;
  #changedAt = null;
  #notBefore = 0;
  #timer;
  #addresses = new Set(); // that Backtrail has for it
  #moveTimer;

  /** `identity` is as `tab.js` describes it. `began` is before any redirects. */
  constructor(identity, began, onNewRoute) {
    this.identity = identity;
    this.#route = routeOf(new URL(identity.url));
    this.#addresses.add(withoutAnchor(identity.url));
    this.#began = began;
    this.#onNewRoute = onNewRoute;
    this.readingTimer = new ReadingTimer((interval, isLast) => this.#report(interval, isLast));
    this.#watcher = new TextWatcher({
      onChange: () => {
        this.#hasNewText = true;
        this.scheduleSnapshot();
      },
      onInView: (paragraph, isInView) => this.#noteInView(paragraph, isInView),
      onRoot: (root) => this.#watchLoads(root),
    });
    this.#watchLoads(document);
    this.#ending.signal.onabort = onFileLoad(() => this.scheduleSnapshot());
    this.#mayRecord().then(() => this.scheduleSnapshot());
  }

  /**
   * Whether this is still the page on show. One that tidies or redirects itself stays itself, and
   * so does one whose query changes while its text does not.
   */
  get isCurrent() {
    const now = routeOf(location);
    const isSamePlace = now.place === this.#route.place;
    if (!this.#hasInteraction && (isSamePlace || !(this.#snapshots || this.refusal)))
      this.#route = now;
    if (now.place === this.#route.place && now.search === this.#route.search) {
      this.#movedAt = null;
      return true;
    }
    // A script may draw first, and change the address a moment later.
    this.#movedAt ??= Date.now() - DRAWING_MS;
    return isSamePlace && !this.#watcher.isNewerThan(this.#movedAt);
  }

  noteInteraction() {
    const isUnsaved = this.isCurrent && !this.#snapshots;
    this.#hasInteraction = true;
    if (isUnsaved) this.#snapshot(); // a link may be about to leave it
  }

  /** Notes that the reader, and not the page, changed the address by going back or forward. */
  noteBackOrForward() {
    this.#hasInteraction = true;
  }

  /** Reports a changed address as this page's too, unless a new route follows. */
  move() {
    clearTimeout(this.#moveTimer);
    this.#moveTimer = setTimeout(() => this.isCurrent && this.#reportAddress(), MAX_WAIT_MS);
  }

  click(link) {
    if (this.#isRecorded && this.isCurrent) ask("click", { view: this.identity, link });
  }

  /** Handles the tab coming to the front, or leaving it. */
  noteVisibility() {
    this.readingTimer.noteVisibility();
    if (document.hidden && this.isCurrent) this.#reportAddress();
    if (!document.hidden) this.#screenshot();
    else if (this.#changedAt !== null) this.#snapshot();
  }

  stop(refusal) {
    if (!refusal || this.refusal) return;
    this.refusal = refusal;
    ask("stopped", { view: this.identity, refusal });
  }

  end() {
    if (this.#isOver) return;
    if (this.#isRecorded && this.#snapshots) sendRemnants(this.identity, this.#watcher.remnants());
    this.readingTimer.end();
    this.#watcher.end();
    this.#ending.abort();
    clearTimeout(this.#timer);
    this.#isOver = true;
  }

  get #isRecorded() {
    return this.#permit !== null && !this.refusal && !this.#isOver;
  }

  async #mayRecord() {
    const [address, referrer] = [location.href, document.referrer];
    const permit = await ask("permit", { view: this.identity, address, referrer });
    this.#permit = "refusal" in permit ? permit : null;
    (this.identity.route_of ?? this.identity).epoch ??= permit.epoch;
    this.stop(permit.refusal);
    return this.#isRecorded;
  }

  /**
   * Tracks a paragraph that enters or leaves the view.
   * New text there, at a new address, begins a new route.
   */
  #noteInView(paragraph, isInView) {
    if (!isInView) return this.readingTimer.leave(paragraph);
    const text = textOf(paragraph);
    const isOld = () =>
      routeOf(location).place === this.#route.place
        ? !this.#watcher.isNewerThan(this.#movedAt, paragraph)
        : this.readingTimer.knows(text);
    if (this.isCurrent || isOld()) {
      this.readingTimer.enter(paragraph, text);
      this.#watcher.keep(paragraph, text);
    } else if (text.length >= MIN_ROUTE_TEXT) this.#onNewRoute();
  }

  /** Schedules a snapshot when a picture, frame or style sheet arrives, but not a counter. */
  #watchLoads(root) {
    const notice = ({ target: { localName, naturalWidth, currentSrc, sheet } }) => {
      const isNewPicture = naturalWidth > 1 && !this.#pictures.has(currentSrc);
      if (isNewPicture) this.#pictures.add(currentSrc);
      if (isNewPicture || sheet || /^(i?frame|track)$/.test(localName)) this.scheduleSnapshot();
    };
    root.addEventListener("load", notice, { capture: true, signal: this.#ending.signal });
  }

  /** Schedules a snapshot for when the page falls quiet. */
  scheduleSnapshot() {
    if (this.refusal || this.#isOver) return;
    const now = performance.now();
    this.#changedAt ??= now;
    const due = Math.max(Math.min(now + QUIET_MS, this.#changedAt + MAX_WAIT_MS), this.#notBefore);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#snapshot(), due - now);
  }

  async #snapshot() {
    if (this.#isBusy || this.refusal || this.#isOver || !this.isCurrent) return;
    this.#isBusy = true;
    try {
      if (await this.#mayRecord()) await this.#save();
      else this.#changedAt = null;
    } finally {
      this.#isBusy = false;
    }
    if (this.#changedAt !== null) this.scheduleSnapshot();
    this.#screenshot();
  }

  async #save() {
    await this.#watcher.scan();
    this.#changedAt = null;
    const address = location.href;
    const withLayout = this.#hasNewText;
    this.#hasNewText = false;
    const since = this.identity.route_of ? this.identity.time : 0;
    const snapshot = await takeSnapshot(this.#watcher, { since, withLayout });
    if (!this.#isRecorded || !this.isCurrent || address !== location.href) {
      this.#hasNewText ||= withLayout;
      return this.scheduleSnapshot(); // a new address has to pass the rules
    }
    const isFirst = !this.#snapshots;
    this.#notBefore = performance.now() + FIRST_GAP_MS * GAP_GROWTH ** this.#snapshots++;
    this.#watcher.saved(snapshot.held);
    const began = isFirst ? this.#began : null;
    this.stop((await sendSnapshot(this.identity, began, snapshot)).refusal);
    if (isFirst) this.#reportAddress(address);
  }

  #reportAddress(url = location.href) {
    const address = withoutAnchor(url);
    const isNew = !this.#addresses.has(address) && this.#addresses.size < MAX_ADDRESSES;
    if (!isNew || !this.#snapshots || !this.#isRecorded) return;
    this.#addresses.add(address);
    ask("capture", { kind: "move", view: this.identity, address });
  }

  async #screenshot() {
    const isDue = this.#snapshots && this.#screenshotTries < MAX_SCREENSHOT_TRIES;
    if (!isDue || !this.#isRecorded || document.hidden) return;
    const tries = this.#screenshotTries + 1;
    this.#screenshotTries = Infinity;
    await loaded();
    const isTaken =
      (await this.#mayRecord()) && "refusal" in (await ask("screenshot", { view: this.identity }));
    if (isTaken) return;
    this.#screenshotTries = document.hidden ? tries - 1 : tries;
    setTimeout(() => this.#screenshot(), MAX_WAIT_MS);
  }

  /** Sends a reading interval. For the last, the background decides: it cannot await a permit. */
  #report(interval, isLast) {
    if (!this.#isRecorded) return false;
    const capture = {
      kind: "reading",
      view: this.identity,
      spell: { ...interval, popup: this.#permit.isPopup },
    };
    const send = () => ask("capture", capture).then(({ refusal }) => this.stop(refusal));
    if (isLast) send();
    else this.#mayRecord().then(() => this.refusal || send());
    return true;
  }
}

/** Resolves once the page has loaded, or has had time enough, and has been drawn. */
async function loaded() {
  if (document.readyState !== "complete") {
    await new Promise((resolve) => {
      addEventListener("load", resolve, { once: true });
      setTimeout(resolve, MAX_WAIT_MS);
    });
  }
  await new Promise(requestAnimationFrame);
}
