// Scripts only fetch what the server has rendered, so that every page works without them.

/** The document at `url`, also if it explains bad input; null if the app cannot give it. */
export async function fetchDocument(url, signal) {
  try {
    const response = await fetch(url, { signal });
    if (!response.ok && response.status !== 400) return null;
    return new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    return null;
  }
}

/** Replaces an element by its namesake in `fresh`, unless they are the same. */
export function update(element, fresh) {
  const successor = fresh.getElementById(element.id);
  if (!successor || successor.isEqualNode(element)) return;
  // The element itself stays, or a screen reader would not announce the change.
  for (const { name } of [...element.attributes]) {
    if (!successor.hasAttribute(name)) element.removeAttribute(name);
  }
  for (const { name, value } of successor.attributes) element.setAttribute(name, value);
  element.replaceChildren(...successor.childNodes);
}
