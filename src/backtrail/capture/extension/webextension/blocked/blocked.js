// The notice in the place of a spam page. No site can open, frame or read it.

const part = (id) => document.getElementById(id);
const { url, reason } = Object.fromEntries(new URLSearchParams(location.search));

part("host").textContent = new URL(url).hostname;
part("reason").textContent = reason;

part("back").onclick = async () => {
  // The page itself may have come between, and would be blocked again.
  const { steps } = await chrome.runtime.sendMessage({ type: "stepsBack", url });
  if (history.length > steps) history.go(-steps);
  else chrome.tabs.remove((await chrome.tabs.getCurrent()).id);
};

part("open").onclick = async () => {
  const { error } = await chrome.runtime.sendMessage({ type: "allow", url });
  if (error) Object.assign(part("notice"), { textContent: error, hidden: false });
  else location.replace(url);
};
