// This loads a page's content, and sends its forms.
import { follow, showOffline, warn } from "./live.js";
import { ask, parse, post, rememberPage, save, takeKey } from "./session.js";
import { offerWallets } from "./wallet.js";

const retryMilliseconds = 5000;

// show puts an answer in the place of the page.
async function show(response) {
  if (!response.headers.get("Content-Type")?.startsWith("text/html")) throw new Error("The answer is no page.");
  const page = await parse(response);
  page.getElementById("sign-in")?.removeAttribute("hidden");
  document.title = page.title;
  document.body.replaceWith(page.body);
  document.getElementById(location.hash.slice(1))?.scrollIntoView();
  document.querySelector("[autofocus]")?.focus();
  if (response.status === 401) {
    rememberPage();
    return;
  }
  follow();
  offerWallets();
}

async function load() {
  const slow = setTimeout(showOffline, retryMilliseconds);
  try {
    await takeKey();
    const response = await ask(location.href);
    if (response.redirected) history.replaceState(null, "", response.url);
    await show(response);
  } catch {
    showOffline();
    setTimeout(load, retryMilliseconds);
  }
  clearTimeout(slow);
}

// submit returns true if the browser is leaving the page.
async function submit(form, button) {
  const action = button?.hasAttribute("formaction") ? button.formAction : form.action;
  const response = await post(action, new FormData(form, button));
  if (!response.redirected) {
    await show(response);
    return false;
  }
  // Back then leads to the form as it was filled in.
  if ("editable" in form.dataset) history.replaceState(null, "", "?edit=" + response.url.split("/").pop());
  location.assign(response.url);
  return true;
}

// A form is sent once at a time. Another form can be sent meanwhile, so that Pause never waits for a slow check.
async function onSubmit(event) {
  const form = event.target;
  if ((event.submitter?.formMethod || form.method) !== "post") return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  const isLeaving = await submit(form, event.submitter).catch(() => warn("unanswered"));
  if (!isLeaving) form.ariaBusy = null;
}

async function onClick(event) {
  // The second click of a double click could land on another button, on the page that the first one has brought.
  if (event.detail > 1 && event.target.closest("button, a[download]")) {
    event.preventDefault();
    event.stopPropagation();
    return;
  }
  const link = event.target.closest("main a[download]");
  if (!link) return;
  event.preventDefault();
  const response = await ask(link.href);
  await (response.ok ? save(response) : show(response));
}

addEventListener("submit", onSubmit);
addEventListener("click", (event) => onClick(event).catch(showOffline), { capture: true });
// A page that the browser has kept for Back shows things as they were.
addEventListener("pageshow", (event) => event.persisted && location.reload());
if (document.querySelector("#sign-in[hidden]")) load();
