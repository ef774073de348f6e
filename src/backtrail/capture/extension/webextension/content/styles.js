// The text of style sheets that the markup does not hold.

import { Pacer } from "./pacer.js";

const MAX_IMPORT_DEPTH = 4;
const ADDRESS = /url\(\s*(?:"([^"\\]*)"|'([^'\\]*)'|([^"'()\s\\]*))\s*\)/gi;
const HEADS = {
  CSSContainerRule: (rule) => `@container ${rule.conditionText}`,
  CSSLayerBlockRule: (rule) => `@layer ${rule.name}`,
  CSSMediaRule: (rule) => `@media ${rule.conditionText}`,
  CSSSupportsRule: (rule) => `@supports ${rule.conditionText}`,
};

const fetched = new Map();

export class Styles {
  #fetchSheet;
  #texts = new Map();
  #pacer = new Pacer();

  /** Without `fetchSheet`, linked sheets stay links: the proxy has recorded them. */
  constructor(fetchSheet) {
    this.#fetchSheet = fetchSheet;
  }

  /** The CSS to write in place of a sheet, or null to leave it as a link. */
  async textOf(sheet) {
    if (sheet.href && !this.#fetchSheet) return null;
    // Scripts add rules to an empty element, or to a sheet that has no element.
    const written = sheet.href ? "" : (sheet.ownerNode?.textContent ?? "");
    if (written.trim() && !(this.#fetchSheet && written.includes("@import"))) return written;
    if (!this.#texts.has(sheet)) this.#texts.set(sheet, await this.#read(sheet, 0));
    return this.#texts.get(sheet);
  }

  async #read(sheet, depth) {
    let rules;
    try {
      rules = sheet.cssRules;
    } catch {
      return this.#fetch(sheet.href); // it is another origin's
    }
    return this.#write(rules, sheet.href ?? document.baseURI, depth);
  }

  async #fetch(url) {
    if (!fetched.has(url)) {
      const { text } = (await this.#fetchSheet?.(url)) ?? {};
      fetched.set(url, text ? absolute(text, url) : null);
    }
    return fetched.get(url);
  }

  /** Rule by rule, since one group can hold a whole framework. */
  async #write(rules, base, depth) {
    let css = "";
    for (const rule of rules) {
      const head = HEADS[Object.prototype.toString.call(rule).slice(8, -1)]?.(rule);
      if (head) css += `${head}{${await this.#write(rule.cssRules, base, depth)}}`;
      else if (rule.styleSheet && this.#fetchSheet && depth < MAX_IMPORT_DEPTH) {
        css += `@media ${rule.media.mediaText || "all"}{${(await this.#read(rule.styleSheet, depth + 1)) ?? ""}}`;
      } else css += absolute(rule.cssText, base);
      if (this.#pacer.isDue) await this.#pacer.rest();
    }
    return css;
  }
}

function absolute(css, base) {
  return css.replace(ADDRESS, (whole, ...spellings) => {
    const address = spellings.slice(0, 3).find(Boolean) ?? "#";
    const isRelative = !/^(#|[a-z]+:)/i.test(address) && URL.canParse(address, base);
    return isRelative ? `url("${new URL(address, base)}")` : whole;
  });
}
