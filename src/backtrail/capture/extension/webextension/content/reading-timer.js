// Counts the seconds for which a page, and each paragraph in view, had a reader.

import { pathOf } from "./text.js";

const TICK_MS = 1000;
const IDLE_MS = 90_000; // with no input for longer, the reader has left
const UNFOCUSED_IDLE_MS = 10_000; // a window can be read and scrolled beside the one in use
const FIRST_REPORT_SECONDS = 4;
const MAX_REPORT_SECONDS = 120;
const MAX_PARAGRAPHS = 300; // in a report
const START_LENGTH = 80;

export class ReadingTimer {
  #onInterval;
  #inView = new Map(); // from a paragraph to the start of its text
  #known = new Set();
  #spent = new Map();
  #seconds = 0;
  #reportAfter = FIRST_REPORT_SECONDS;
  #countedTo = performance.now();
  #lastInputAt = -Infinity;
  #shownAt = performance.now();
  #isShown = !document.hidden;
  #ticker = setInterval(() => this.#tick(), TICK_MS);

  /** `onInterval` gets the body of a reading event, and says whether it could take it. */
  constructor(onInterval) {
    this.#onInterval = onInterval;
  }

  knows(text) {
    return this.#known.has(startOf(text));
  }

  enter(paragraph, text) {
    this.#count();
    this.#inView.set(paragraph, startOf(text));
    this.#known.add(startOf(text));
  }

  leave(paragraph) {
    if (this.#inView.has(paragraph)) this.#count();
    this.#inView.delete(paragraph);
  }

  noteInput() {
    this.#lastInputAt = performance.now();
  }

  noteVisibility() {
    this.#report();
    this.#isShown = !document.hidden;
    this.#shownAt = performance.now();
  }

  end() {
    clearInterval(this.#ticker);
    this.#report();
    this.#isShown = false;
  }

  #tick() {
    this.#count();
    if (this.#seconds < this.#reportAfter && this.#spent.size < MAX_PARAGRAPHS / 2) return;
    this.#report(false);
    this.#reportAfter = Math.min(2 * this.#reportAfter, MAX_REPORT_SECONDS);
  }

  #count() {
    const now = performance.now();
    if (now - this.#countedTo < 20) return;
    // A longer gap means that the machine slept.
    const seconds = Math.min(now - this.#countedTo, 3 * TICK_MS) / 1000;
    this.#countedTo = now;
    const isAttended = document.hasFocus()
      ? now - Math.max(this.#lastInputAt, this.#shownAt) < IDLE_MS
      : now - this.#lastInputAt < UNFOCUSED_IDLE_MS;
    if (!this.#isShown || !isAttended) return;
    this.#seconds += seconds;
    for (const [paragraph, text] of this.#inView) {
      if (!paragraph.isConnected) this.#inView.delete(paragraph);
      else if (this.#spent.has(text)) this.#spent.get(text).seconds += seconds;
      else if (this.#spent.size < MAX_PARAGRAPHS) {
        this.#spent.set(text, { path: pathOf(paragraph), text, seconds });
      }
    }
  }

  #report(isLast = true) {
    this.#count();
    const rounded = (seconds) => Math.round(seconds * 100) / 100;
    const blocks = [...this.#spent.values()].map((block) => ({
      ...block,
      seconds: rounded(block.seconds),
    }));
    if (this.#seconds && !this.#onInterval({ seconds: rounded(this.#seconds), blocks }, isLast))
      return;
    this.#seconds = 0;
    this.#spent.clear();
  }
}

const startOf = (text) => text.slice(0, START_LENGTH).toWellFormed();
