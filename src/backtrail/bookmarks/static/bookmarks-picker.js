// The picker's controls. The page is in a frame of another origin, so the two exchange messages.

const frame = document.querySelector("#still");
const form = document.querySelector("#pick");
const summary = document.querySelector("#chosen");
const { name, picked, selector } = form.elements;

const tell = (message) => frame.contentWindow.postMessage(message, "*");

for (const button of document.querySelectorAll("[data-command]")) {
  button.addEventListener("click", () => tell({ command: button.dataset.command }));
}

addEventListener("message", ({ source, data }) => {
  if (source !== frame.contentWindow) return;
  if (data.isReady) {
    document.querySelector("#moves").disabled = false;
    if (picked.value) tell({ numbers: picked.value });
  } else if (data.isDone) {
    (name.type === "hidden" ? form.querySelector(".primary") : name).focus();
  } else {
    picked.value = data.numbers;
    selector.value = "";
    summary.className = "made";
    const links = `${data.links} ${data.links === 1 ? "link" : "links"}`;
    summary.textContent = data.text ? `Chosen, with ${links}: ${data.text}` : `Chosen, with ${links}.`;
  }
});

// Only now, so that the frame cannot speak before anyone listens.
frame.src = frame.dataset.src;
