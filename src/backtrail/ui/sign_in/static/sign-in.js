// Signs a restarted browser in again, with the credential that frame.js kept for this origin.

const PATIENCE_MILLISECONDS = 2000;

const resume = document.querySelector("#resume");
// The fragment never reaches the server, but the redirects that follow a form inherit the form's.
for (const form of document.forms) form.action += location.hash;

if ("hasEnded" in resume.dataset) localStorage.removeItem("credential");
// A browser that keeps coming back here would otherwise never show the form.
const hasJustTried = Date.now() - sessionStorage.resumed < PATIENCE_MILLISECONDS;
if (localStorage.credential && !hasJustTried) {
  sessionStorage.resumed = Date.now();
  resume.credential.value = localStorage.credential;
  document.body.hidden = true;
  resume.submit();
}
