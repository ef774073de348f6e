// The pop-up's star, with its tags and note, and its offer of a copy for a dead link.

const part = (id) => document.getElementById(id);
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "long" });
const form = part("star-form");
const { tags, note } = form.elements;

/**
 * Sets up the star section, and returns a function that shows it for a tab's status.
 * `ask` and `act` are the pop-up's.
 */
export function starSection(tab, ask, act) {
  // The pop-up closes at any click beside it, so what was typed waits in the browser's memory.
  const draftKey = `draft ${tab.url}`;
  let was = "";

  const send = (action, details, done) =>
    act(async () => {
      await ask("star", { action, details });
      if (action !== "add") await chrome.storage.session.remove(draftKey);
      return done;
    });
  part("star").onclick = part("highlight").onclick = () => send("add", {}, "");
  form.oninput = () =>
    chrome.storage.session.set({ [draftKey]: { tags: tags.value, note: note.value, was } });
  form.onsubmit = (event) => {
    event.preventDefault();
    send("save", { tags: tags.value, note: note.value, was }, "Saved.");
  };

  return async ({ app, isWebPage, isDown, copy, state }) => {
    part("copy").hidden = !copy;
    if (copy) {
      const textContent = `This page is gone. Open your copy of ${DAY.format(new Date(copy.time))}`;
      Object.assign(part("copy"), { href: copy.link, textContent });
    }
    const answer = isWebPage && !isDown && (await ask("star", { action: "show" }).catch(() => null));
    const star = answer?.star;
    part("starring").hidden = !(star || (answer && (state === "recording" || copy)));
    part("star").hidden = Boolean(star || answer?.hasSelection);
    part("highlight").hidden = !answer?.hasSelection;
    form.hidden = !star;
    if (!star) return;
    const draft = (await chrome.storage.session.get(draftKey))[draftKey];
    ({ tags: tags.value, note: note.value, was } = draft ?? { ...star, was: star.note });
    const count = star.highlights;
    const textContent = `★ Starred${count ? `, with ${count} highlight${count > 1 ? "s" : ""}` : ""}`;
    Object.assign(part("star-link"), { href: app + star.path, textContent });
    part("unstar").hidden = Boolean(count || star.note); // those are not lost by one click
    part("unstar").onclick = () => send("remove", {}, "The star is removed.");
  };
}
