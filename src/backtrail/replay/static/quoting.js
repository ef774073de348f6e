// The star, and the buttons for a selection, in the replay's banner and in the reader view.

const bar = document.querySelector("#quoting");
const [buttons, status] = bar.children;
let selector = null;

async function send(action) {
  const response = await fetch(bar.dataset.url, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({
      version: 1,
      action,
      selector: action === "star" ? null : selector,
      route: bar.dataset.route,
    }),
  }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (!response?.ok) throw new Error(answer?.error ?? "Backtrail cannot be reached.");
  return answer;
}

function say(text) {
  status.textContent = text;
  buttons.hidden = !selector;
  bar.classList.toggle("shown", Boolean(selector || text));
}

/** Shows the buttons for `quote`, a text-quote selector, or hides them if it is null. */
export function offer(quote) {
  const text = (value) => String(value ?? "").toWellFormed();
  selector = text(quote?.exact).trim()
    ? { exact: text(quote.exact), prefix: text(quote.prefix), suffix: text(quote.suffix) }
    : null;
  say("");
}

/** Wires up the buttons. `show` is given all the page's highlights whenever one is added. */
export function handleButtons(show) {
  const actions = {
    async star() {
      await send("star");
      for (const each of document.querySelectorAll(".star")) each.hidden = !each.href;
      document.querySelector("a.star").focus();
    },
    async highlight() {
      const { highlights } = await send("highlight");
      for (const each of document.querySelectorAll(".star")) each.hidden = !each.href;
      offer(null);
      await show(highlights);
    },
    async quote() {
      // Safari lets only the click itself write, so the text follows as a promise.
      const text = send("quote").then(({ quotation }) => new Blob([quotation], { type: "text/plain" }));
      await Promise.all([text, navigator.clipboard.write([new ClipboardItem({ "text/plain": text })])]);
      say("Copied");
    },
  };
  for (const button of document.querySelectorAll("button[data-action]")) {
    button.addEventListener("pointerdown", (event) => event.preventDefault()); // keeps the selection
    button.addEventListener("click", () =>
      actions[button.dataset.action]().catch((error) => say(error.message)),
    );
  }
}
