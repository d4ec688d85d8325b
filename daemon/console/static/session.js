// This signs the browser in, and sends the session's key with each request.
//
// The key is in the storage of this port, and in no cookie. So a page that the browser loads by
// itself is always the sign-in page, and its real content is fetched here.

// The daemon gives up on a verdict before this.
const limitMilliseconds = 50_000;

export function ask(url, options = {}, key = localStorage.session) {
  return fetch(url, { signal: AbortSignal.timeout(limitMilliseconds), ...options, headers: { "Clearwatch-Session": key ?? "" } });
}

export function post(url, fields) {
  return ask(url, { method: "POST", body: new URLSearchParams(fields) });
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
  const response = await ask("/pulse", { method: "HEAD" }, key);
  if (response.status === 401) return;
  localStorage.session = key;
  if (localStorage.wanted) history.replaceState(null, "", localStorage.wanted);
  delete localStorage.wanted;
}

// rememberPage has the next sign-in, which may be in another tab, lead back to this page.
export function rememberPage() {
  localStorage.wanted = location.origin + location.pathname + location.search;
}

// save has the browser keep an answer as the file that it names.
export async function save(response) {
  const link = document.createElement("a");
  link.download = response.headers.get("Content-Disposition").match(/filename="(.+)"/)[1];
  link.href = URL.createObjectURL(new Blob([await response.blob()], { type: "application/octet-stream" }));
  link.click();
}
