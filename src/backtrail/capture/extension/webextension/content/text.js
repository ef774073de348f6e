// Paragraphs and links, as text and as paths. What the user typed is in none of it.

import { own } from "../layout.js";

const INLINE = new Set(
  `a abbr b bdi bdo big br cite code data del dfn em font i ins kbd label mark q ruby s samp small
   span strong sub sup time tt u var wbr`.split(/\s+/),
);
const UNREAD = new Set(
  "head iframe noscript output script select style template textarea title".split(" "),
);
const MAX_NODES = 2000; // looked at for one paragraph
const MAX_TEXT = 5000;
const MAX_LINK_TEXT = 1000;
const MAX_CONTEXT_LEVELS = 4;
const MAX_PATH_STEPS = 30;
const MAX_POSITION = 500;

const tagOf = (element) => own(element, "localName");

const childrenOf = (node) => own(node, "childNodes");

/** Pushes a node's children last first, so that they come off the stack in order. */
export function pushChildren(node, stack) {
  const children = childrenOf(node);
  for (let index = children.length - 1; index >= 0; index -= 1) stack.push(children[index]);
}

export const isUnread = (element) =>
  UNREAD.has(tagOf(element)) || own(element, "isContentEditable");

export function paragraphOf(node) {
  let element = node.parentElement;
  while (INLINE.has(tagOf(element)) && element.parentElement) element = element.parentElement;
  return element;
}

/** An element's own text nodes or, if `deep`, also those of the paragraphs in it. */
export function* textNodesOf(element, deep = false) {
  const open = isUnread(element) ? [] : [childrenOf(element).values()];
  for (let count = 0; open.length && count < MAX_NODES; count += 1) {
    const { value: node } = open.at(-1).next();
    const isInline = node instanceof Element && INLINE.has(tagOf(node));
    if (!node) open.pop();
    else if (node instanceof Text) yield node;
    else if ((isInline || (deep && node instanceof Element)) && !isUnread(node)) {
      open.push(childrenOf(node).values());
    }
  }
}

export function textOf(element, { deep = false, limit = MAX_TEXT } = {}) {
  let [text, last] = ["", null];
  for (const node of textNodesOf(element, deep)) {
    const paragraph = deep ? paragraphOf(node) : element;
    const startsLine = paragraph !== last || node.previousSibling instanceof HTMLBRElement;
    text += (startsLine ? " " : "") + node.data.slice(0, 4 * limit).replace(/\s+/g, " ");
    last = paragraph;
    if (text.length > limit) break;
  }
  return text.replace(/ +/g, " ").trim().slice(0, limit).toWellFormed();
}

export function describeLink(link) {
  const read = (element) => textOf(element, { deep: true, limit: MAX_LINK_TEXT });
  const label = link.ariaLabel || link.querySelector("img")?.alt || "";
  const text = read(link) || label.slice(0, MAX_LINK_TEXT).toWellFormed();
  // Its block is the nearest element that says more than the link does.
  let block = link;
  for (let level = 0; level < MAX_CONTEXT_LEVELS && read(block).length <= text.length; level += 1) {
    if (block.parentElement) block = paragraphOf(block);
  }
  return { href: link.href, text, context: read(block), path: pathOf(link) };
}

export function pathOf(element) {
  const steps = [];
  for (
    let node = element;
    node && steps.length < MAX_PATH_STEPS;
    node = own(node, "parentElement")
  ) {
    if (node === document.body) return ["body", ...steps].join(" > ");
    let [position, before] = [1, node];
    while (position <= MAX_POSITION && (before = own(before, "previousElementSibling")))
      position += 1;
    const tag = CSS.escape(tagOf(node).slice(0, 40).toWellFormed()).slice(0, 40);
    steps.unshift(position > MAX_POSITION ? tag : `${tag}:nth-child(${position})`);
  }
  return steps.join(" > ");
}
