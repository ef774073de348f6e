// Cuts long work into slices, between which the page gets its turn.

import { nextTask } from "../layout.js";

const SLICE_MS = 6;

export class Pacer {
  #end = performance.now() + SLICE_MS;

  get isDue() {
    return performance.now() > this.#end;
  }

  async pause() {
    await nextTask();
    this.#end = performance.now() + SLICE_MS;
  }
}
