// Takes a single-page app to one of its routes. The renderer runs this too, so it stands alone.

/**
 * Resolves to whether the app drew `url`. Its own link is clicked, since every router knows those.
 * Where there is none and the app is known to have been there, it is told as it would be by Back.
 */
async function goToRoute(url, hasBeenThere) {
  const [TICK_MS, PATIENCE_TICKS, DRAWING_TICKS] = [200, 20, 50];
  const tick = () => new Promise((done) => setTimeout(done, TICK_MS));
  const keyOf = (address) => address.origin + address.pathname.replace(/\/$/, "") + address.search;
  const wanted = keyOf(new URL(url));
  const text = () => document.body?.textContent;
  async function isDrawn(before) {
    for (let ticks = 0; ticks < DRAWING_TICKS; ticks += 1) {
      if (keyOf(location) === wanted && text() !== before) return true;
      await tick();
    }
    return false;
  }
  function isTakenByRouter(link) {
    let isTaken = true;
    const last = (event) => {
      isTaken = event.defaultPrevented;
      event.preventDefault();
    };
    addEventListener("click", last);
    link.click();
    removeEventListener("click", last);
    return isTaken;
  }

  let link = null;
  for (let idle = 0, ticks = 0; idle < PATIENCE_TICKS && ticks < 5 * PATIENCE_TICKS; ticks += 1) {
    const before = text();
    link = [...document.links].find((each) => keyOf(each) === wanted);
    if (link && isTakenByRouter(link)) return isDrawn(before);
    await tick();
    idle = document.readyState === "complete" && text() === before ? idle + 1 : 0;
  }
  if (link || !hasBeenThere) return false;
  const before = text();
  history.pushState({}, "", url);
  dispatchEvent(new PopStateEvent("popstate", { state: {} }));
  return isDrawn(before);
}
