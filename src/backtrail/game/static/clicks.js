// Tells the search log which result was opened. Loaded only in the game, or if the user opted in.

function report({ target }) {
  const visit = target.closest("a")?.closest("[data-visit]")?.dataset.visit;
  const box = document.querySelector("input[name=q]");
  if (!visit || !box) return;
  const address = box.form.dataset.clicks ?? "/game/clicks";
  navigator.sendBeacon(address, new URLSearchParams({ visit, q: box.value }));
}

document.addEventListener("click", report);
document.addEventListener("auxclick", report);
