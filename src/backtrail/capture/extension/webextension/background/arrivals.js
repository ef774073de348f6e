// Works out which link, in which tab, led to a page.

import { serial } from "./serial.js";
import { askPage } from "./tabs.js";

const PROMPT_MS = 2000; // from a click to the navigation that it starts
const MEMORY_MS = 60_000;
const MAX_DEPARTURES = 50;
const NO_LINK = { href: "", text: "", context: "", path: "" };

/** Runs `change` on the recent clicks and new tabs, in storage that outlasts this worker. */
const withDepartures = serial(async (change) => {
  const { departures = [] } = await chrome.storage.session.get("departures");
  const recent = departures.filter(({ time }) => time > Date.now() - MEMORY_MS);
  const result = await change(recent);
  await chrome.storage.session.set({ departures: recent.slice(0, MAX_DEPARTURES) });
  return result;
});

export function noteClick(tab, left, link) {
  const time = Date.now();
  return withDepartures((departures) => departures.unshift({ tab, left, link, time }));
}

export async function noteNewTab({ sourceTabId: tab, tabId: opened, url }) {
  const time = Date.now();
  const { view: left, refusal } = await askPage(tab);
  if (!left || refusal) return;
  await withDepartures((departures) => departures.unshift({ tab, left, opened, url, time }));
}

/** The page and link, `{left, link}`, that led to a view whose navigation `began` then. */
export function arrivalOf(tab, view, began) {
  return withDepartures((departures) => {
    const take = (found) => found && departures.splice(departures.indexOf(found), 1)[0];
    const clickFor = (source, url, time) => {
      const clicks = departures.filter((each) => each.link && each.tab === source);
      return take(
        clicks.find((click) => click.link.href === url) ??
          clicks.find(
            (click) =>
              !click.link.new_tab === (source === tab) && Math.abs(time - click.time) < PROMPT_MS,
          ),
      );
    };
    const opening = take(departures.find(({ opened }) => opened === tab));
    const click = opening
      ? clickFor(opening.tab, opening.url, opening.time)
      : clickFor(tab, view.url, began);
    const left = (click ?? opening)?.left;
    return left && { left, link: { ...(click?.link ?? NO_LINK), new_tab: Boolean(opening) } };
  });
}
