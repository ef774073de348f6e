// The page runs at the time of its visit, and draws the same random numbers on every replay.

const NativeDate = Date;
const nativeNow = Date.now;
const clockOffset = settings.time - nativeNow();
const now = () => nativeNow() + clockOffset;

NativeDate.now = now;
globalThis.Date = NativeDate.prototype.constructor = new Proxy(NativeDate, {
  apply: () => new NativeDate(now()).toString(),
  construct: (target, args, newTarget) =>
    Reflect.construct(target, args.length ? args : [now()], newTarget),
});

let seed = settings.time % 2147483646 + 1;
Math.random = function random() {
  seed = (seed * 48271) % 2147483647;
  return seed / 2147483647;
};
