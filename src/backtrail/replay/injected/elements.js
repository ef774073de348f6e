// Maps the addresses that scripts put into elements and styles, before the browser uses them.

const ADDRESS_ATTRIBUTES = ["action", "background", "data", "formaction", "href", "poster", "src"];
const MAPPED_ATTRIBUTES = [...ADDRESS_ATTRIBUTES, "xlink:href", "srcset", "imagesrcset", "style"];
const nativeSetAttribute = Element.prototype.setAttribute;

const mapCss = (css) =>
  String(css)
    .replace(/(?<!\\):visited(?![\w-])/gi, ":not(*)") // sources.py says why
    .replace(
      /((?:url\(|@import)\s*["']?)((?:https?:)?\/\/[^/\s"')]+\/)/gi,
      (_, lead, origin) => lead + replayUrl(origin),
    );

const mapSrcset = (srcset) =>
  String(srcset).replace(
    /((?:^|,)\s*)((?:https?:)?\/\/[^/\s]+\/)/gi,
    (_, lead, origin) => lead + replayUrl(origin),
  );

function mapAttribute(tag, name, value) {
  name = String(name).toLowerCase();
  if (name === "integrity") return ""; // the rewritten body has another digest
  if (name === "sandbox") return `${value} allow-same-origin`;
  if (name === "srcdoc") return mapMarkup(value);
  if (!MAPPED_ATTRIBUTES.includes(name)) return value;
  if (name === "style") return mapCss(value);
  if (name.endsWith("srcset")) return mapSrcset(value);
  return tag === "a" || tag === "area" ? value : replayUrl(value);
}

function mapMarkup(markup) {
  if (typeof markup !== "string" || !/\/\/|integrity/i.test(markup)) return markup;
  return markup.replace(/<([a-z][\w-]*)\s[^<>]*/gi, (opening, tag) =>
    opening.replace(/(\s([\w:-]+)\s*=\s*)("[^"]*"|'[^']*'|\S+)/g, (_, lead, name, quoted) => {
      const quote = /^["']/.test(quoted) ? quoted[0] : "";
      const value = quote ? quoted.slice(1, -1) : quoted;
      return lead + quote + mapAttribute(tag.toLowerCase(), name, value) + quote;
    }),
  );
}

const REFLECTED = {
  Base: ["href"],
  Button: ["formAction"],
  Embed: ["src"],
  Form: ["action"],
  Frame: ["src"],
  IFrame: ["src", "sandbox", "srcdoc"],
  Image: ["src", "srcset"],
  Input: ["src", "formAction"],
  Link: ["href", "imageSrcset", "integrity"],
  Media: ["src"],
  Object: ["data"],
  Script: ["src", "integrity"],
  Source: ["src", "srcset"],
  Track: ["src"],
  Video: ["poster"],
};
for (const [kind, names] of Object.entries(REFLECTED)) {
  for (const name of names) {
    wrapProperty(globalThis[`HTML${kind}Element`].prototype, name, {
      set: (value, element) => mapAttribute(element.localName, name, value),
    });
  }
}

const mappingAttribute = (namePlace) => (args, element) =>
  args.map((value, index) =>
    index === namePlace + 1 ? mapAttribute(element.localName, args[namePlace], value) : value,
  );
wrapArguments(Element.prototype, "setAttribute", mappingAttribute(0));
wrapArguments(Element.prototype, "setAttributeNS", mappingAttribute(1));

const mappingMarkup = (args) => args.map(mapMarkup);
wrapProperty(Element.prototype, "innerHTML", { set: mapMarkup });
wrapProperty(Element.prototype, "outerHTML", { set: mapMarkup });
wrapProperty(ShadowRoot.prototype, "innerHTML", { set: mapMarkup });
wrapArguments(Element.prototype, "insertAdjacentHTML", mappingMarkup);
wrapArguments(Range.prototype, "createContextualFragment", mappingMarkup);
wrapArguments(Element.prototype, "setHTMLUnsafe", mappingMarkup);
wrapArguments(ShadowRoot.prototype, "setHTMLUnsafe", mappingMarkup);
wrapArguments(DOMParser.prototype, "parseFromString", (args) =>
  args[1] === "text/html" ? mappingMarkup(args) : args,
);
wrapArguments(Document.prototype, "write", mappingMarkup);
wrapArguments(Document.prototype, "writeln", mappingMarkup);

const mappingCss = (args) =>
  args.map((value) => (typeof value === "string" ? mapCss(value) : value));
for (const name of ["insertRule", "replace", "replaceSync"]) {
  wrapArguments(CSSStyleSheet.prototype, name, mappingCss);
}
wrapArguments(globalThis, "FontFace", mappingCss);

/** Maps an attribute that has no setter to wrap, once its element is in the document. */

function remapAttribute(element, name) {
  const value = element.getAttribute(name);
  if (!value?.includes("//") || value.includes(viewer.host)) return;
  const mapped = mapAttribute(element.localName, name, value);
  if (mapped !== value) nativeSetAttribute.call(element, name, mapped);
}

/** Maps a text node: style rules to replay addresses, visible text to recorded ones. */
function remapText(node) {
  const tag = node.parentNode?.localName;
  if (tag === "script" || !(tag === "style" || node.data.includes("//"))) return;
  const mapped = tag === "style" ? mapCss(node.data) : restore(node.data);
  if (mapped !== node.data) node.data = mapped;
}

/**
 * Replaces an embedded PDF with a frame.
 * A sandbox loads no plug-in, but replay answers a frame with the PDF's text and a link.
 */
function framePdf(element) {
  const source = element.getAttribute("src") ?? element.getAttribute("data");
  if (!source || !(element.type === "application/pdf" || /\.pdf($|[?#])/i.test(source))) return;
  const frame = document.createElement("iframe");
  for (const name of ["id", "class", "style", "width", "height", "title"]) {
    if (element.hasAttribute(name)) frame.setAttribute(name, element.getAttribute(name));
  }
  frame.src = source;
  queueMicrotask(() => element.replaceWith(frame));
}

function remapTree(root, done) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT);
  for (let node = root; node && !done.has(node); node = walker.nextNode()) {
    done.add(node);
    if (node.nodeType === Node.TEXT_NODE) remapText(node);
    if (node.localName === "embed" || node.localName === "object") framePdf(node);
    for (const name of node.getAttributeNames?.() ?? []) {
      if (MAPPED_ATTRIBUTES.includes(name)) remapAttribute(node, name);
    }
  }
}

const mapper = new MutationObserver((changes) => {
  const done = new Set();
  for (const { type, target, addedNodes } of changes) {
    if (type === "attributes") remapAttribute(target, "style");
    else if (type === "characterData") remapTree(target, done);
    else for (const node of addedNodes) remapTree(node, done);
  }
});
const OBSERVED = { subtree: true, childList: true, characterData: true, attributeFilter: ["style"] };
mapper.observe(document, OBSERVED);
Element.prototype.attachShadow = new Proxy(Element.prototype.attachShadow, {
  apply(target, host, args) {
    const root = Reflect.apply(target, host, args);
    mapper.observe(root, OBSERVED);
    return root;
  },
});

/** Maps an import map or inline module as its text is set, since it is read on insertion. */
function mapScriptText(text, element) {
  if (element.localName !== "script" || typeof text !== "string") return text;
  if (element.type !== "importmap") return element.type === "module" ? mapImports(text) : text;
  return text
    .replace(/"integrity"(?=\s*:\s*\{)/g, '"recorded-integrity"')
    .replace(/https?:\/\/[^/\s"]+\//g, replayUrl);
}
wrapProperty(Element.prototype, "innerHTML", { set: mapScriptText });
for (const name of ["text", "textContent", "innerText"]) {
  wrapProperty(HTMLScriptElement.prototype, name, { set: mapScriptText });
}
