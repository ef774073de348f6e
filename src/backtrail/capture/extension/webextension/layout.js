// Snapshots a page's text with the boxes, fonts and colours that the browser computed.
// page/layout.py reads the result. Nothing that the user typed or chose is in it.

const MAX_NODES = 400_000;
const SHADOW_HOST =
  /-|^(article|aside|blockquote|body|div|footer|h[1-6]|header|main|nav|p|section|span)$/;
const SLICE_MS = 8;

const UNREAD = new Set(
  `annotation annotation-xml datalist defs desc head link meta metadata noembed noframes noscript
   rp script style symbol template title`.split(/\s+/),
);
// These have a box, but what they hold is a fallback or a form value.
const OPAQUE = new Set("audio canvas iframe input output textarea video".split(" "));
const SIDES = ["Top", "Right", "Bottom", "Left"];
const ENDS_SPACED_SCRIPT = /[\0-\u0dff]$/;
const PAGE = { left: 0, top: 0, right: 1e7, bottom: 1e7 };

/**
 * Reads the page's layout into plain data for JSON. `pause` is awaited every few milliseconds, so
 * that a live page stays responsive; with `null`, the page cannot change while it is read.
 */
export async function snapshotLayout(pause = nextTask) {
  const snapshot = new Snapshot();
  const root = document.body ?? document.documentElement;
  const open = [{ index: -1, children: [root].values(), elements: 0, shown: true, clip: PAGE }];
  let sliceEnd = performance.now() + SLICE_MS;
  while (open.length && snapshot.nodes.length < MAX_NODES) {
    const parent = open.at(-1);
    const { value: node } = parent.children.next();
    if (!node) open.pop();
    else if (node instanceof Text) snapshot.addText(node, parent);
    else if (node instanceof Element) open.push(...snapshot.addElement(node, parent));
    if (pause && performance.now() > sliceEnd) {
      await pause();
      snapshot.readScroll();
      sliceEnd = performance.now() + SLICE_MS;
    }
  }
  return {
    title: document.title.slice(0, 1000).toWellFormed(),
    width: innerWidth,
    height: (document.scrollingElement ?? root).scrollHeight,
    looks: [...snapshot.looks.keys()].map((look) => JSON.parse(look)),
    nodes: snapshot.nodes,
  };
}

class Snapshot {
  nodes = [];
  looks = new Map();
  #colours = new Map();
  #brush = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  #range = new Range();
  #last = null; // where the text before ended

  constructor() {
    this.readScroll();
  }

  readScroll() {
    this.x = scrollX;
    this.y = scrollY;
  }

  /** Records an element. Returns what to visit next: nothing, or the element's inside. */
  addElement(element, parent) {
    const position = parent.inShadow ? 0 : ++parent.elements;
    const tag = own(element, "localName").toLowerCase();
    if (UNREAD.has(tag)) return [];
    const folded = parent.folded && tag !== "summary";
    const style = parent.shown && !folded ? getComputedStyle(element) : null;
    const shown = !!style && style.display !== "none" && style.visibility === "visible";
    const inside = { index: this.nodes.length, elements: 0, shown };
    let [flow, box, look] = ["", null, null];
    if (shown) {
      const edges = this.#onPage(own(element, "getBoundingClientRect").call(element));
      const clip = style.position === "fixed" ? PAGE : parent.clip;
      const cuts = parent.index >= 0 && /hidden|clip/.test(style.overflowY);
      flow = flowOf(element, style);
      box = boxOf(overlap(edges, clip));
      inside.clip =
        cuts && !/^(inline|contents)$/.test(style.display) ? overlap(edges, clip) : clip;
      inside.background = this.#colour(style.backgroundColor) ?? parent.background ?? 0xffffff;
      inside.fontSize = Math.round(parseFloat(style.fontSize)) || 0;
      inside.folded = tag === "details" && !element.open;
      inside.shown = style.contentVisibility !== "hidden";
      inside.dropCap = flow === "inline" && style.float !== "none";
      look = this.#look(style, inside);
    }
    const attribute = (name) =>
      (own(element, "getAttribute").call(element, name) ?? "").slice(0, 400).toWellFormed();
    const role = tag === "a" && element.hasAttribute("href") ? "link" : attribute("role");
    const names = [attribute("id"), attribute("class"), role];
    this.nodes.push([parent.index, tag.toWellFormed(), position, ...names, flow, box, look]);
    if (OPAQUE.has(tag) || own(element, "isContentEditable")) return [];
    if (tag === "svg" && !element.querySelector("text, foreignObject")) return [];
    const shadow = shadowOf(element);
    const slotted = tag === "slot" ? (element.assignedNodes?.() ?? []) : [];
    inside.inShadow = parent.inShadow || !!shadow;
    inside.children = (slotted.length ? slotted : own(shadow ?? element, "childNodes")).values();
    return [inside];
  }

  addText(node, parent) {
    let text = node.data.toWellFormed();
    let box = null;
    if (!text.trim()) {
      this.#last = null;
      text = text.includes("\n") ? "\n" : text.slice(0, 1);
    } else if (parent.shown && !parent.folded) {
      this.#range.selectNodeContents(node);
      const lines = this.#range.getClientRects();
      if (lines.length) {
        box = boxOf(overlap(this.#onPage(this.#range.getBoundingClientRect()), parent.clip));
        if (this.#standsApart(this.#onPage(lines[0]), parent.fontSize)) text = ` ${text}`;
        const mayWrap = !ENDS_SPACED_SCRIPT.test(text.at(-1));
        this.#last = parent.dropCap ? null : { ...this.#onPage(lines[lines.length - 1]), mayWrap };
      }
    }
    if (text) this.nodes.push([parent.index, text, box]);
  }

  /** Whether margins, not white space, set this text apart from the text before. */
  #standsApart(next, fontSize) {
    const last = this.#last;
    if (!last) return false;
    if (next.top >= last.bottom - 2) return !last.mayWrap;
    return Math.max(next.left - last.right, last.left - next.right) > fontSize / 5;
  }

  #onPage({ left, top, right, bottom }) {
    const { x, y } = this;
    return { left: left + x, top: top + y, right: right + x, bottom: bottom + y };
  }

  #look(style, { fontSize, background }) {
    let borders = 0;
    if (style.borderWidth !== "0px") {
      SIDES.forEach((side, bit) => {
        const drawn = parseFloat(style[`border${side}Width`]) > 0;
        if (drawn && this.#colour(style[`border${side}Color`]) !== null) borders |= 1 << bit;
      });
    }
    const colour = this.#colour(style.color) ?? 0;
    const look = `[${fontSize},${style.fontWeight >= 600},${colour},${background},${borders}]`;
    if (!this.looks.has(look)) this.looks.set(look, this.looks.size);
    return this.looks.get(look);
  }

  /** A CSS colour as 0xRRGGBB, or null if transparent. Painting it covers every notation. */
  #colour(css) {
    if (!this.#colours.has(css)) {
      this.#brush.clearRect(0, 0, 1, 1);
      this.#brush.fillStyle = css;
      this.#brush.fillRect(0, 0, 1, 1);
      const [red, green, blue, alpha] = this.#brush.getImageData(0, 0, 1, 1).data;
      this.#colours.set(css, alpha < 8 ? null : (red << 16) | (green << 8) | blue);
    }
    return this.#colours.get(css);
  }
}

function flowOf(element, style) {
  const lines = /^(pre|break-spaces)/.test(style.whiteSpace);
  if (/^(inline|contents|ruby|math)/.test(style.display)) return lines ? "inline-lines" : "inline";
  const first = element.firstChild;
  const oneLetter = first instanceof Text && first.length === 1 && !first.nextSibling;
  if (oneLetter && style.float !== "none") return "inline"; // a drop cap
  return lines ? "lines" : "block";
}

/** Reads a node's property, even on a form, whose fields hide those of the same name. */
export function own(node, name) {
  if (node instanceof HTMLFormElement) return Reflect.get(HTMLElement.prototype, name, node);
  return node[name];
}

/** An element's shadow root, even a closed one, but not that of the browser's own controls. */
export function shadowOf(element) {
  const open = own(element, "shadowRoot");
  if (open || !(element instanceof HTMLElement) || !SHADOW_HOST.test(own(element, "localName")))
    return open;
  const closed = globalThis.chrome?.dom?.openOrClosedShadowRoot(element);
  return closed ?? element.openOrClosedShadowRoot ?? null;
}

function overlap(a, b) {
  return {
    left: Math.max(a.left, b.left),
    top: Math.max(a.top, b.top),
    right: Math.min(a.right, b.right),
    bottom: Math.min(a.bottom, b.bottom),
  };
}

function boxOf({ left, top, right, bottom }) {
  const box = [left, top, right - left, bottom - top].map(Math.round);
  return box[2] > 1 && box[3] > 0 ? box : null;
}

/** Yields to the page. Unlike a timer, a message is not held back in a background tab. */
export function nextTask() {
  return new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(null);
  });
}
