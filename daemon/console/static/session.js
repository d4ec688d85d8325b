// This signs the browser in, and sends the session's key with each request.
//
// The key is in the storage of this port, and in no cookie. So a page that the browser loads by
// itself is always the sign-in page, and its real content is fetched here.

export function ask(url, options = {}, key = localStorage.session) {
  return fetch(url, { ...options, headers: { "Clearwatch-Session": key ?? "" } });
}

export async function parse(response) {
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

// Any page can link here with a key of its own making, so one is kept only if the daemon knows it.
export async function takeKey() {
  const prefix = "#key=";
  if (!location.hash.startsWith(prefix)) return;
  const key = location.hash.slice(prefix.length);
  history.replaceState(null, "", location.pathname);
  const response = await ask("/", { method: "HEAD" }, key);
  if (response.status !== 401) localStorage.session = key;
}

// submit posts a form, and returns the answer.
export function submit(form, button) {
  const action = button?.hasAttribute("formaction") ? button.formAction : form.action;
  return ask(action, { method: "POST", body: new URLSearchParams(new FormData(form, button)) });
}

// save has the browser keep an answer as the file that it names.
export async function save(response) {
  const link = document.createElement("a");
  link.download = response.headers.get("Content-Disposition").match(/filename="(.+)"/)[1];
  link.href = URL.createObjectURL(new Blob([await response.blob()], { type: "application/octet-stream" }));
  link.click();
}
