// Watches a page's text: what is new, what comes into view, and what no snapshot holds yet.

import { own, shadowOf } from "../layout.js";
import { Pacer } from "./pacer.js";
import { isUnread, paragraphOf, pushChildren, textNodesOf, textOf } from "./text.js";

const SCAN_DELAY_MS = 50;
const MIN_LENGTH = 12; // of text that is worth a snapshot
const MAX_KNOWN = 100_000;
const MAX_REMNANTS = 500;
const CHANGES = { subtree: true, childList: true, characterData: true };
const ANY_PART = { threshold: 1e-6 }; // by default, text in a box of no height counts as in view

export class TextWatcher {
  feeds = new WeakSet(); // elements to which the page has added more of the same
  #onChange;
  #onRoot;
  #mutations = new MutationObserver((records) => this.#queue(records));
  #viewport;
  #records = [[{ addedNodes: [document.documentElement] }]];
  #scanning = null;
  #isOver = false;
  #isSaved = false;
  #known = new Map(); // from a text to when it first appeared
  #newestAt = 0;
  #unsaved = new Set();
  #shapes = new WeakMap(); // of each paragraph's latest text, without its figures
  #kept = new Map(); // from the text of a paragraph that was in view unsaved

  constructor({ onChange, onInView, onRoot }) {
    this.#onChange = onChange;
    this.#onRoot = onRoot;
    const report = (entries) => this.#report(entries, onInView);
    this.#viewport = new IntersectionObserver(report, ANY_PART);
    this.#mutations.observe(document, CHANGES);
    this.#queue([]);
  }

  /** Whether any text, or that of one paragraph, first appeared after `time`. */
  isNewerThan(time, paragraph = null) {
    if (!paragraph) return this.#newestAt > time;
    return [...textNodesOf(paragraph)].some(({ data }) => this.#known.get(data) > time);
  }

  /** Holds on to the text of a paragraph in view, in case the page drops it before a snapshot. */
  keep(paragraph, text) {
    const pieces = [...textNodesOf(paragraph)].map((node) => node.data);
    const isUnsaved = pieces.some((piece) => this.#unsaved.has(piece));
    if (isUnsaved && this.#kept.size < MAX_REMNANTS)
      this.#kept.set(text, { paragraph, pieces, item: this.#itemOf(paragraph) });
  }

  /** The texts of the kept paragraphs, item by item. Given `held`, only those that are gone. */
  remnants(held = null) {
    const items = new Map();
    for (const [text, { paragraph, pieces, item }] of this.#kept) {
      const isSafe =
        held &&
        (pieces.every((piece) => held.has(piece)) ||
          (paragraph.isConnected && textOf(paragraph) === text));
      if (!isSafe) items.set(item, [...(items.get(item) ?? []), text]);
    }
    return [...items.values()];
  }

  /** Marks as saved the text nodes and remnants that a snapshot `held`. */
  saved(held) {
    this.#isSaved = true;
    for (const piece of this.#unsaved) if (held.has(piece)) this.#unsaved.delete(piece);
    for (const [text, { pieces }] of this.#kept) {
      if (held.has(text) || pieces.every((piece) => held.has(piece))) this.#kept.delete(text);
    }
  }

  /** Resolves once every change so far has been looked at. */
  scan() {
    return (this.#scanning ??= this.#scan().finally(() => (this.#scanning = null)));
  }

  end() {
    this.#isOver = true;
    this.#mutations.disconnect();
    this.#viewport.disconnect();
  }

  #itemOf(paragraph) {
    for (let node = paragraph; node; node = own(node, "parentElement")) {
      if (node.localName === "article" || this.feeds.has(node.parentElement)) return node;
    }
    return paragraph.parentElement;
  }

  #queue(records) {
    this.#records.push(records);
    if (this.#records.length <= 2) setTimeout(() => this.scan(), SCAN_DELAY_MS);
  }

  async #scan() {
    const pacer = new Pacer();
    while (this.#records.length) {
      const visited = new Set();
      for (const { type, target, addedNodes } of this.#records.splice(0).flat()) {
        const nodes = [...(type === "characterData" ? [target] : addedNodes)].reverse();
        if (type === "childList" && this.#isSaved && nodes.some(isItem)) this.feeds.add(target);
        while (nodes.length && !this.#isOver) {
          const node = nodes.pop();
          if (!visited.has(node) && node.isConnected) this.#visit(node, nodes);
          visited.add(node);
          if (pacer.isDue) await pacer.pause();
        }
      }
    }
  }

  #visit(node, nodes) {
    if (node instanceof Text) {
      if (node.data.trim().length > 1 && node.parentElement && !isUnread(node.parentElement))
        this.#read(node);
    } else if (node instanceof Element && !isUnread(node)) {
      const shadow = shadowOf(node);
      if (shadow) {
        this.#mutations.observe(shadow, CHANGES);
        this.#onRoot(shadow);
      }
      for (const parent of [node, shadow]) {
        if (parent) pushChildren(parent, nodes);
      }
    }
  }

  #read(node) {
    const [text, paragraph] = [node.data, paragraphOf(node)];
    // Observing anew has it reported again, with its new text.
    this.#viewport.unobserve(paragraph);
    this.#viewport.observe(paragraph);
    if (text.trim().length < MIN_LENGTH || this.#known.has(text)) return;
    const shape = text.replace(/\d+/g, "");
    const isTicking = this.#shapes.get(paragraph) === shape; // a clock or a counter
    this.#shapes.set(paragraph, shape);
    if (isTicking || this.#known.size >= MAX_KNOWN) return;
    this.#known.set(text, (this.#newestAt = Date.now()));
    this.#unsaved.add(text);
    this.#onChange();
  }

  async #report(entries, onInView) {
    const pacer = new Pacer();
    for (const { target, intersectionRatio } of entries) {
      if (this.#isOver) return;
      onInView(target, intersectionRatio >= ANY_PART.threshold);
      if (pacer.isDue) await pacer.pause();
    }
  }
}

function isItem(node) {
  const isAlike = (other) =>
    other?.localName === node.localName && other.classList[0] === node.classList[0];
  const isBox =
    node instanceof Element && node.localName !== "p" && node.hasChildNodes() && !isUnread(node);
  return (
    isBox &&
    node.parentElement !== document.body &&
    [node.previousElementSibling, node.nextElementSibling].some(isAlike)
  );
}
