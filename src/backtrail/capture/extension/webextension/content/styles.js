// The text of style sheets that have no address of their own.

import { Pacer } from "./pacer.js";

const HEADS = {
  CSSContainerRule: (rule) => `@container ${rule.conditionText}`,
  CSSLayerBlockRule: (rule) => `@layer ${rule.name}`,
  CSSMediaRule: (rule) => `@media ${rule.conditionText}`,
  CSSSupportsRule: (rule) => `@supports ${rule.conditionText}`,
};

export class Styles {
  #texts = new Map(); // a sheet can be adopted by a thousand shadow roots
  #pacer = new Pacer();

  async textOf(sheet) {
    // Scripts add rules to an empty element, or to a sheet that has no element.
    const written = sheet.ownerNode?.textContent ?? "";
    if (written.trim()) return written;
    if (!this.#texts.has(sheet)) this.#texts.set(sheet, await this.#write(rulesOf(sheet)));
    return this.#texts.get(sheet);
  }

  /** Writes CSS rule by rule, with pauses, since one group can hold a whole framework. */
  async #write(rules) {
    let css = "";
    for (const rule of rules) {
      const head = HEADS[Object.prototype.toString.call(rule).slice(8, -1)]?.(rule);
      css += head ? `${head}{${await this.#write(rule.cssRules)}}` : rule.cssText;
      if (this.#pacer.isDue) await this.#pacer.pause();
    }
    return css;
  }
}

function rulesOf(sheet) {
  try {
    return sheet.cssRules;
  } catch {
    return []; // it is another origin's
  }
}
