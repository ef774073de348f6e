// Writes a document as it stands now as HTML, without its scripts and without any form's values.

import { own, shadowOf } from "../layout.js";
import { Pacer } from "./pacer.js";
import { pictureOfBlob, pictureOfCanvas } from "./pictures.js";
import { Styles } from "./styles.js";
import { pushChildren } from "./text.js";
import { isWebAddress } from "./urls.js";
import { Uses } from "./uses.js";

const MAX_LENGTH = 12_000_000;
const MAX_DRAWN_LENGTH = 4_000_000; // of canvases and the like, which must not crowd out the text
const MAX_DATA_LENGTH = 100; // style sheets select by short data attributes; long ones are state

const words = (text) => new Set(text.split(/\s+/));
const DROPPED = words(
  "datalist embed meta noembed noframes noscript object script source template track",
);
const VOID = words("area base br col frame hr img input wbr");
const EMPTIED = words("iframe output textarea");
const FIELDS = words("input meter option output progress select textarea");
const FIELD_ATTRIBUTES = words(
  "class cols disabled hidden id multiple placeholder rows size style type",
);
const UNWANTED_ATTRIBUTE =
  /^on|value|^(action|crossorigin|formaction|integrity|nonce|ping|sizes|srcdoc|srcset)$|[^\w:.-]/i;
const PICTURE_ATTRIBUTES = { image: ["href", "xlink:href"], use: ["href", "xlink:href"] };
const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };

export const escapeText = (text) =>
  text.toWellFormed().replace(/[&<>"]/g, (sign) => ENTITIES[sign]);

/** The place of a frame's window among its parent's; -1 inside a shadow root. */
export const placeOf = (frame, parent) =>
  Array.from({ length: parent.length }, (_, index) => parent[index]).indexOf(frame);

/**
 * Serialises the document.
 * `parts` make up the HTML, `held` is the text of the nodes in it, and `uses` are its files.
 */
export async function snapshotMarkup(since, feeds = new WeakSet()) {
  const writer = new Writer(feeds);
  const parts = [document.compatMode === "CSS1Compat" ? "<!doctype html>" : ""];
  const pacer = new Pacer();
  for (let length = 0; !writer.isDone && length < MAX_LENGTH; length += parts.at(-1).length) {
    const part = writer.next();
    parts.push(typeof part === "string" ? part : await part);
    if (pacer.isDue) await pacer.pause();
  }
  writer.uses.addLoadedSince(since);
  return { parts, held: writer.held, uses: writer.uses.list() };
}

class Writer {
  held = new Set();
  uses = new Uses();
  #feeds;
  #styles = new Styles();
  #drawnLength = 0;
  // What is still to write, last first: nodes, style sheets, and the end tags around them.
  #rest = [...adoptedBy(document), document.documentElement];

  constructor(feeds) {
    this.#feeds = feeds;
  }

  get isDone() {
    return !this.#rest.length;
  }

  /** The next piece of HTML, or a promise of it. */
  next() {
    const next = this.#rest.pop();
    if (typeof next === "string") return next;
    if (next instanceof CSSStyleSheet) return this.#sheet(next);
    if (next instanceof Element) return this.#element(next);
    if (!(next instanceof Text)) return "";
    this.held.add(next.data);
    return escapeText(next.data);
  }

  /** Returns an element's start tag, and queues its contents and end tag. */
  #element(element) {
    const [tag, rest] = [own(element, "localName"), this.#rest];
    // Firefox's timing entries do not tell a track from other files.
    if (tag === "track" && element.readyState === element.LOADED) this.uses.add(element.src, "track");
    if (DROPPED.has(tag) || /[^\w:.-]/.test(tag) || (tag === "input" && element.type === "hidden"))
      return "";
    if (tag === "style" || tag === "link") {
      if (element.sheet) rest.push(element.sheet);
      return "";
    }
    if (!VOID.has(tag)) rest.push(`</${tag}>`);
    if (!VOID.has(tag) && !EMPTIED.has(tag) && !own(element, "isContentEditable")) {
      pushChildren(element, rest);
      const shadow = shadowOf(element);
      if (shadow) {
        rest.push("</template>", ...adoptedBy(shadow));
        pushChildren(shadow, rest);
        rest.push('<template shadowrootmode="open">');
      }
    }
    if (tag === "head") rest.push(headStart());
    const attributes = attributesOf(element, tag);
    if (this.#feeds.has(element)) attributes.set("data-backtrail-feed", "");
    this.#noteUses(element, tag, attributes);
    const isDrawn = tag === "canvas" || (tag === "img" && element.currentSrc.startsWith("blob:"));
    return isDrawn ? this.#drawn(element, tag, attributes) : startTag(tag, attributes);
  }

  #noteUses(element, tag, attributes) {
    if (tag === "img" && element.naturalWidth) this.uses.add(element.currentSrc, "image");
    for (const name of ["poster", "background", ...(PICTURE_ATTRIBUTES[tag] ?? [])]) {
      if (attributes.has(name)) this.uses.add(attributes.get(name), "image");
    }
    if (attributes.has("style")) this.uses.addLoadedBy(attributes.get("style"));
  }

  async #drawn(element, tag, attributes) {
    const draw = tag === "img" ? pictureOfBlob : pictureOfCanvas;
    const picture = this.#drawnLength < MAX_DRAWN_LENGTH ? await draw(element) : "";
    this.#drawnLength += picture.length;
    if (picture && tag === "img") attributes.set("src", picture);
    else if (picture) {
      const paint = `background-image:url(${picture});background-size:100% 100%`;
      attributes.set("style", `${attributes.get("style") ?? ""};${paint}`);
    }
    return startTag(tag, attributes);
  }

  async #sheet(sheet) {
    if (sheet.disabled || /alternate/i.test(sheet.ownerNode?.rel ?? "")) return "";
    const media = escapeText(sheet.media.mediaText || "all");
    if (isWebAddress(sheet.href)) {
      this.uses.add(sheet.href, "style");
      return `<link rel="stylesheet" href="${escapeText(sheet.href)}" media="${media}">`;
    }
    const css = await this.#styles.textOf(sheet);
    this.uses.addLoadedBy(css);
    return `<style media="${media}">${css.toWellFormed().replace(/<\/(?=style)/gi, "<\\/")}</style>`;
  }
}

const startTag = (tag, attributes) =>
  `<${tag}${[...attributes].map(([name, value]) => ` ${name}="${escapeText(value)}"`).join("")}>`;

/**
 * The first tags of the head: the charset, and a base if the document has no web address.
 * A frame that a script wrote resolves addresses as its parent does.
 */
function headStart() {
  const base = isWebAddress(location.href) ? "" : `<base href="${escapeText(document.baseURI)}">`;
  return `<meta charset="utf-8">${base}`;
}

function attributesOf(element, tag) {
  const kept = new Map();
  for (const { name, value } of own(element, "attributes")) {
    const isState = name.startsWith("data-") && value.length > MAX_DATA_LENGTH;
    const isUnwanted = FIELDS.has(tag)
      ? !FIELD_ATTRIBUTES.has(name)
      : UNWANTED_ATTRIBUTE.test(name);
    if (!isState && !isUnwanted && !/^\s*javascript:/i.test(value)) kept.set(name, value);
  }
  if (tag === "img") setSource(element, kept);
  if (tag === "input" && /^(button|reset|submit)$/.test(element.type))
    kept.set("value", element.value);
  if (tag === "iframe" || tag === "frame") {
    // The background puts the address of the frame's own snapshot in place of these two.
    kept.delete("src");
    kept.set("data-backtrail-frame", String(placeOf(element.contentWindow, window)));
    kept.set("src", isWebAddress(element.src) ? element.src : "");
  }
  return kept;
}

/** Sets `src` to the source that the browser chose, and a width if it may be a denser one. */
function setSource(image, attributes) {
  const source = image.currentSrc || image.src;
  if (source) attributes.set("src", source);
  const wasChosen = image.srcset || image.parentElement?.localName === "picture";
  if (wasChosen && image.naturalWidth && !attributes.has("width") && !attributes.has("height"))
    attributes.set("width", String(image.width));
}

/** The style sheets that a document or shadow root has adopted, last first. */
function adoptedBy(root) {
  try {
    return [...root.adoptedStyleSheets].reverse();
  } catch {
    return []; // some versions of Firefox hide them from extensions
  }
}
