// What every page does: keep its live parts fresh, close menus, and send a form only once.

import { fetchDocument, update } from "./fetching.js";

const REFRESH_MILLISECONDS = 3000;

/** Updates each element with an id and data-live="address" from the page at that address. */
async function refreshLiveParts() {
  if (document.hidden) return;
  const parts = [...document.querySelectorAll("[data-live]")];
  for (const url of new Set(parts.map((part) => part.dataset.live))) {
    const fresh = await fetchDocument(url);
    document.body.classList.toggle("unreachable", !fresh);
    for (const part of parts) {
      const isInUse = part.querySelector(".menu[open]");
      if (fresh && part.dataset.live === url && !isInUse) update(part, fresh);
    }
  }
}

async function keepFresh() {
  await refreshLiveParts();
  setTimeout(keepFresh, REFRESH_MILLISECONDS);
}

setTimeout(keepFresh, REFRESH_MILLISECONDS);
document.addEventListener("visibilitychange", refreshLiveParts);

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (!menu.contains(target)) menu.open = false;
  }
});

document.addEventListener("keydown", ({ key }) => {
  const menu = document.querySelector(".menu[open]");
  if (menu && key === "Escape") {
    menu.open = false;
    menu.querySelector("summary").focus();
  }
});

// Erasing can take a while, and a second click would find its preview used up.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  if (form.hasAttribute("aria-busy")) event.preventDefault();
  form.setAttribute("aria-busy", "true");
});

// A page that the browser kept for its back button may show what has been forgotten since.
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) location.reload();
});

// The browser forgets its sign-in when it quits. sign-in.js restores it from this.
const session = document.querySelector("meta[name=session]")?.content;
if (session && !localStorage.credential?.startsWith(session)) {
  const response = await fetch("/sign-in/credential").catch(() => null);
  if (response?.ok) localStorage.credential = await response.text();
}
