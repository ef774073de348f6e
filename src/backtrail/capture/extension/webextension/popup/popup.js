// The pop-up. It shows what the background tells it, and holds no token.

import { starSection } from "./star.js";

const part = (id) => document.getElementById(id);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const REASONS = {
  paused: "This page was open during a pause. Reload it to record it.",
  "forgotten earlier": "This page is forgotten. Opening it again records it anew.",
  "not paired": "This page was open before pairing. Reload it to record it.",
  "out of reach": "The extension cannot read this page. If it was open before, reload it.",
  "not a page": "Only web pages, PDFs, text and JSON are recorded.",
  "no copy":
    "The browser kept no copy of this file, and asking for it again could have an effect. " +
    "With scripts recorded, it is kept as it arrives.",
};

const [tab] = await chrome.tabs.query({ active: true, currentWindow: true });

const showStar = starSection(tab, ask, act);

async function ask(type, request = {}) {
  const answer = await chrome.runtime.sendMessage({ type, tab, ...request });
  if (answer.error) throw new Error(answer.error);
  return answer;
}

function say(id, text) {
  Object.assign(part(id), { textContent: text, hidden: !text });
}

async function show() {
  const status = await ask("describe");
  const { state, app, isWebPage, isDown, code } = status;
  Object.assign(part("state"), { textContent: status.title, className: state });
  say("explanation", explain(status));
  const isOffered = code && (isDown || !code.startsWith(`${app}/`));
  part("pairing").hidden = Boolean(app) && !isOffered;
  part("pairing").elements.code.value = code;
  part("pausing").hidden = !app || state === "paused";
  part("resume").hidden = state !== "paused";
  part("scripts-choice").hidden = !app || !status.mayChooseScripts;
  part("scripts").checked = status.recordsScripts;
  part("actions").hidden = !isWebPage;
  part("skip").hidden = status.reason === "your rule";
  part("bookmark").href = `${app}/bookmarks/new?${new URLSearchParams({ url: tab.url })}`;
  if (app) part("home").href = app;
  await showStar(status);
  if (isWebPage && !isDown) {
    const view = status.view ?? { url: tab.url, time: Date.now() };
    showPast(app, await ask("past", { view }));
  }
}

function explain({ state, reason, pausedUntil, stopped, waiting, code }) {
  const until = new Date(pausedUntil);
  const inQueue = waiting
    ? ` ${counted(waiting, "capture")} ${waiting === 1 ? "is" : "are"} waiting.`
    : "";
  return {
    ready: "Web pages that you open are recorded. This is not one.",
    unpaired: code
      ? `Record into the Backtrail at ${new URL(code).host}?`
      : "In Backtrail, open More and Set-up. Then click this icon again.",
    paused: until.getUTCFullYear() < 9000 ? `Until ${MOMENT.format(until)}.` : "Until you resume.",
    skipped: REASONS[reason] ?? `This page is skipped: ${reason}.`,
    down: `Backtrail does not answer. What you read is kept here until it does.${inQueue}`,
    stopped: `${stopped}${inQueue}`,
  }[state];
}

function showPast(app, { count, visits, path, changes }) {
  part("past").hidden = false;
  part("visits-heading").textContent = count ? counted(count, "earlier visit") : "No earlier visit";
  if (count) part("visits-heading").href = app + path;
  const items = visits.map(({ time, path }) => {
    const item = make("li");
    item.append(
      make("a", { href: app + path, target: "_blank", textContent: MOMENT.format(new Date(time)) }),
    );
    return item;
  });
  part("visits").replaceChildren(...items);

  part("changed").hidden = !changes;
  if (!changes) return;
  const amount = changes.count ? counted(changes.count, "change") : "No change";
  Object.assign(part("changes-heading"), {
    textContent: `${amount} since the last visit`,
    href: app + changes.path,
  });
  const lines = changes.lines.map(([kind, text]) =>
    make("li", { className: kind, textContent: text, title: text }),
  );
  part("changes").replaceChildren(...lines);
}

async function act(work) {
  document.body.ariaBusy = "true";
  try {
    say("notice", await work());
    await show();
  } catch (error) {
    say("notice", error.message);
  }
  document.body.ariaBusy = "false";
}

function command(action, body, done = "") {
  return act(async () => {
    const { isDown } = await ask("command", { action, body });
    return done && (isDown ? "This will be done as soon as Backtrail answers." : done);
  });
}

async function skipSite() {
  const { isDown } = await ask("command", { action: "skip", body: page });
  if (isDown)
    return "This site is no longer recorded. Its earlier visits stay until you forget them.";
  const { preview, pages, notes } = await ask("held", page);
  if (preview) {
    const held = pages ? counted(pages, "page") : "some traces";
    const question = `The archive still holds ${held} of this site. Erase that for good?`;
    offerErasing([question, ...notes].join(" "), () =>
      act(async () => {
        await ask("erase", { preview });
        return "Erased. Your browser’s own history still has this site.";
      }),
    );
  }
  return "This site is no longer recorded.";
}

function offerErasing(question, erase) {
  part("question").textContent = question;
  part("erase").onclick = () => {
    showQuestion(false);
    erase();
  };
  showQuestion(true);
}

function showQuestion(isAsking) {
  part("confirming").hidden = !isAsking;
  part("forget").hidden = isAsking;
  part(isAsking ? "cancel" : "forget").focus();
}

for (const button of document.querySelectorAll("[data-pause]")) {
  const seconds = Number(button.dataset.pause);
  button.onclick = () =>
    command("pause", { until: seconds ? new Date(Date.now() + seconds * 1000).toISOString() : null });
}
const page = { url: tab.url };
part("scripts").onchange = ({ target }) =>
  act(async () => {
    await ask("scripts", { isOn: target.checked });
    return target.checked ? "This holds for pages that you open from now on." : "";
  });
part("resume").onclick = () => command("resume", {});
part("skip").onclick = () => act(skipSite);
part("spam").onclick = () => command("spam", page, "This site is marked as spam.");
part("forget").onclick = () =>
  offerErasing("Erase every visit to this page, for good?", () =>
    command("forget", page, "Erased. Your browser’s own history still has this page."),
  );
part("cancel").onclick = () => showQuestion(false);
part("pairing").onsubmit = (event) => {
  event.preventDefault();
  const code = event.target.elements.code.value;
  act(() =>
    ask("pair", { code }).then(() => "Paired. Pages that you open from now on are recorded."),
  );
};

act(() => "");
