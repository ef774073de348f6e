/** Wraps an async function so that its calls run one after another. */
export function serial(work) {
  let last = Promise.resolve();
  return (...values) => {
    const result = last.then(() => work(...values));
    last = result.catch(() => {});
    return result;
  };
}
