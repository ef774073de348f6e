// Writes a page as it stands now as HTML, without its scripts and without any form's values.

import { own } from "../layout.js";
import { Pacer } from "./pacer.js";
import { pushChildren } from "./text.js";

const MAX_LENGTH = 12_000_000;
const MAX_DATA_LENGTH = 100; // style sheets select by short data attributes; long ones are state

const words = (text) => new Set(text.split(/\s+/));
const DROPPED = words(
  "datalist embed meta noembed noframes noscript object script source template track",
);
const VOID = words("area base br col hr img input wbr");
const EMPTIED = words("iframe output textarea");
const FIELDS = words("input meter option output progress select textarea");
const FIELD_ATTRIBUTES = words(
  "class cols disabled hidden id multiple placeholder rows size style type",
);
const UNWANTED_ATTRIBUTE =
  /^on|value|^(action|formaction|integrity|nonce|ping|sizes|srcdoc|srcset)$|[^\w:.-]/i;
const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };

export const escapeText = (text) =>
  text.toWellFormed().replace(/[&<>"]/g, (sign) => ENTITIES[sign]);

/** `parts` make up the HTML, and `held` is the text of the nodes in it. */
export async function snapshotMarkup(styles, feeds) {
  const parts = [document.compatMode === "CSS1Compat" ? "<!doctype html>" : ""];
  const held = new Set();
  const pacer = new Pacer();
  // What is still to write, last first: nodes, style sheets, and the end tags around them.
  const rest = [...adoptedBy(document), document.documentElement];
  for (let length = 0; rest.length && length < MAX_LENGTH; length += parts.at(-1).length) {
    const next = rest.pop();
    if (next instanceof Text) held.add(next.data);
    if (next instanceof CSSStyleSheet) parts.push(await writeSheet(next, styles));
    else parts.push(typeof next === "string" ? next : write(next, rest, feeds));
    if (pacer.isDue) await pacer.rest();
  }
  return { parts, held };
}

/** A node's text or start tag. What is inside it goes onto `rest`. */
function write(node, rest, feeds) {
  if (node instanceof Text) return escapeText(node.data);
  if (!(node instanceof Element)) return "";
  const tag = own(node, "localName");
  if (DROPPED.has(tag) || /[^\w:.-]/.test(tag) || (tag === "input" && node.type === "hidden"))
    return "";
  if (tag === "style" || tag === "link") {
    if (node.sheet) rest.push(node.sheet);
    return "";
  }
  if (!VOID.has(tag)) rest.push(`</${tag}>`);
  if (!VOID.has(tag) && !EMPTIED.has(tag) && !own(node, "isContentEditable")) {
    pushChildren(node, rest);
    const shadow = own(node, "shadowRoot");
    if (shadow) {
      rest.push("</template>", ...adoptedBy(shadow));
      pushChildren(shadow, rest);
      rest.push('<template shadowrootmode="open">');
    }
  }
  const mark = feeds.has(node) ? " data-backtrail-feed" : "";
  return `<${tag}${attributesOf(node, tag)}${mark}>${tag === "head" ? '<meta charset="utf-8">' : ""}`;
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
  if (tag === "img" && (element.currentSrc || element.src))
    kept.set("src", element.currentSrc || element.src);
  if (tag === "input" && /^(button|reset|submit)$/.test(element.type))
    kept.set("value", element.value);
  return [...kept].map(([name, value]) => ` ${name}="${escapeText(value)}"`).join("");
}

async function writeSheet(sheet, styles) {
  if (sheet.disabled || /alternate/i.test(sheet.ownerNode?.rel ?? "")) return "";
  const media = escapeText(sheet.media.mediaText || "all");
  const css = await styles.textOf(sheet);
  if (css === null)
    return `<link rel="stylesheet" href="${escapeText(sheet.href)}" media="${media}">`;
  return `<style media="${media}">${css.toWellFormed().replace(/<\/(?=style)/gi, "<\\/")}</style>`;
}

/** Last first. */
function adoptedBy(root) {
  try {
    return [...root.adoptedStyleSheets].reverse();
  } catch {
    return []; // some versions of Firefox hide them from extensions
  }
}
