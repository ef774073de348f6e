// On Backtrail's set-up page, reports whether this browser is paired. Its styles show the rest.

import { ask } from "./snapshots.js";

export async function reportToSetUpPage() {
  if (!/^\/setup(\/|$)/.test(location.pathname)) return;
  const notice = document.getElementById("backtrail-this-browser");
  if (!notice) return;
  const report = async () => (notice.dataset.state = (await ask("setUp")).state ?? "absent");
  await report();
  setInterval(report, 1000);
}
