// The only script in the picker's sandboxed frame. It outlines parts, and tells the app which.

const NUMBER = "data-backtrail-node";
const PART = `[${NUMBER}]`;
const KEYS = {
  ArrowUp: "wider",
  ArrowDown: "narrower",
  ArrowLeft: "previous",
  ArrowRight: "next",
  "+": "more",
  "-": "fewer",
};

let chosen = []; // neighbouring parts
let narrower = []; // the choices that "wider" came from
let hovered = null;

const above = (part) => part.parentElement?.closest(PART);

function within(part) {
  const inner = [...part.querySelectorAll(PART)];
  return inner.filter((each) => above(each) === part && isShown(each));
}

function beside(part, step) {
  const siblings = above(part) ? within(above(part)) : [];
  return siblings[siblings.indexOf(part) + step];
}

/** The box around these parts and their contents, since a wrapper may have none of its own. */
function boxOf(parts) {
  const range = new Range();
  range.setStartBefore(parts[0]);
  range.setEndAfter(parts.at(-1));
  return range.getBoundingClientRect();
}

function isShown(part) {
  const { width, height } = boxOf([part]);
  return width > 1 && height > 1;
}

function outline(css) {
  const element = document.createElement("backtrail-outline");
  element.style.cssText = `all: initial; position: fixed; z-index: 2147483647;
    border-radius: 3px; pointer-events: none; display: none; ${css}`;
  return document.documentElement.appendChild(element);
}

const hoverOutline = outline("outline: 2px dashed #c77d00; background: #e0a03022");
const chosenOutline = outline("outline: 3px solid #1f8f6c; box-shadow: 0 0 0 100vmax #0004");

function draw() {
  for (const [element, parts] of [[hoverOutline, hovered ? [hovered] : []], [chosenOutline, chosen]]) {
    element.style.display = parts.length ? "block" : "none";
    if (!parts.length) continue;
    const box = boxOf(parts);
    for (const side of ["left", "top", "width", "height"]) element.style[side] = `${box[side]}px`;
  }
}

function choose(parts, history = []) {
  if (!parts.length || !parts.every(Boolean)) return;
  [chosen, narrower] = [parts, history];
  const { top, bottom } = boxOf(parts);
  if (bottom < 0 || top > innerHeight) scrollBy(0, top - innerHeight / 4);
  draw();
  const text = parts.map((part) => part.innerText).join(" ").replace(/\s+/g, " ").trim();
  const links = parts.flatMap((part) => [part, ...part.querySelectorAll("a")]);
  parent.postMessage({
    numbers: parts.map((part) => part.getAttribute(NUMBER)).join(" "),
    text: text.slice(0, 90) + (text.length > 90 ? "…" : ""),
    links: links.filter((each) => each.matches("a[href]")).length,
  }, "*");
}

const moves = {
  wider: () => choose([above(chosen[0])], [...narrower, chosen]),
  narrower: () => choose(narrower.at(-1) ?? [chosen[1] ? chosen[0] : within(chosen[0])[0]], narrower.slice(0, -1)),
  previous: () => choose([beside(chosen[0], -1)]),
  next: () => choose([beside(chosen.at(-1), 1)]),
  more: () => choose([...chosen, beside(chosen.at(-1), 1)]),
  fewer: () => choose(chosen.slice(0, -1)),
};

function move(name) {
  if (chosen.length) moves[name]?.();
  else choose([within(document.body)[0] ?? document.body]);
}

/** The part under the pointer, looking through anything on top that is no part. */
function partAt({ clientX, clientY }) {
  const parts = document.elementsFromPoint(clientX, clientY).map((each) => each.closest(PART));
  return parts.filter(Boolean).reduce((best, part) => (best.contains(part) ? part : best), document.body);
}

/** Extends the choice from its first part to the sibling that holds `part`. */
function extendTo(part) {
  const siblings = above(chosen[0]) ? within(above(chosen[0])) : [];
  const ends = [siblings.indexOf(chosen[0]), siblings.findIndex((each) => each.contains(part))];
  if (!ends.includes(-1)) choose(siblings.slice(Math.min(...ends), Math.max(...ends) + 1));
}

/** Unpins banners and cookie notices, since nothing here can close them. */
function uncover() {
  for (const element of document.body.querySelectorAll("*")) {
    const isOnTop = ["fixed", "sticky"].includes(getComputedStyle(element).position);
    if (isOnTop) element.style.setProperty("position", "static", "important");
  }
  for (const element of [document.documentElement, document.body]) {
    element.style.cssText += "; overflow: visible !important; position: static !important";
  }
  draw();
}

/** Turns the page's styles off, for one that they hide until scripts have run. */
function unstyle() {
  for (const sheet of document.styleSheets) sheet.disabled = true;
  for (const element of document.querySelectorAll("body, body [style], body [hidden]")) {
    element.removeAttribute("style");
    element.removeAttribute("hidden");
  }
  draw();
}

addEventListener("pointermove", (event) => {
  hovered = event.pointerType === "mouse" ? partAt(event) : null;
  draw();
});
document.documentElement.addEventListener("pointerleave", () => {
  hovered = null;
  draw();
});
addEventListener("mousedown", (event) => event.shiftKey && event.preventDefault());
addEventListener("click", (event) => {
  event.preventDefault();
  if (event.shiftKey && chosen.length) extendTo(partAt(event));
  else choose([partAt(event)]);
}, true);
addEventListener("keydown", (event) => {
  if (event.key === "Tab" || event.key === "Enter") {
    event.preventDefault(); // the page's own links lead nowhere
    parent.postMessage({ isDone: true }, "*");
  } else if (KEYS[event.key] && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    move(KEYS[event.key]);
  }
}, true);
addEventListener("scroll", draw, true);
addEventListener("resize", draw);
addEventListener("message", ({ source, data }) => {
  if (source !== parent) return;
  if (data.numbers) choose(data.numbers.split(" ").map((n) => document.querySelector(`[${NUMBER}="${+n}"]`)));
  else if (data.command === "uncover") uncover();
  else if (data.command === "unstyle") unstyle();
  else move(data.command);
});
parent.postMessage({ isReady: true }, "*");
