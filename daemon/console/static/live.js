// This keeps a page current, and says so whenever it is not.
import { ask, parse } from "./session.js";

// A page is fetched at least this often, and counts as old once the daemon takes this long to answer.
const beatMilliseconds = 5000;

// lastServed has each live part's HTML as the daemon last gave it, before a script added to it.
const lastServed = new WeakMap();
let isRefreshing = false;
let isDue = false;
let listening = new AbortController();

export function warn(id, isShown = true) {
  document.getElementById(id).hidden = !isShown;
}

const countPattern = /^(\(\S+\) )?/;

export function showOffline() {
  warn("offline");
  document.title = document.title.replace(countPattern, "(?) ");
}

// isInUse reports whether a part holds a selection, or a click that is under way. Replacing the part would lose either.
function isInUse(part) {
  const selection = getSelection();
  const hasSelection = !selection.isCollapsed && part.contains(selection.anchorNode);
  return hasSelection || part.matches(":active");
}

// replacePart gives a part its new content, and keeps the keyboard's focus on the same link or button.
function replacePart(part, next) {
  const focusedHTML = part.contains(document.activeElement) ? document.activeElement.outerHTML : null;
  lastServed.set(part, next.innerHTML);
  part.replaceChildren(...next.childNodes);
  part.dispatchEvent(new Event("replaced", { bubbles: true }));
  const controls = [...part.querySelectorAll("a, button")];
  controls.find((control) => control.outerHTML === focusedHTML)?.focus({ preventScroll: true });
}

// update replaces the live parts that have changed. Where nobody could see more, it fetches only what every page has.
async function update() {
  const isWhole = !document.hidden && document.querySelector("main [data-live]:not(#paused)") !== null;
  const response = await ask(isWhole ? location.href : "/pulse");
  if (response.status === 401 || response.status >= 500) throw new Error(response.statusText);
  const fresh = await parse(response);
  document.title = isWhole ? fresh.title : document.title.replace(countPattern, fresh.title.match(countPattern)[0]);
  let isHeld = false;
  for (const part of document.querySelectorAll("[data-live]")) {
    const next = fresh.getElementById(part.id);
    if (next === null || next.innerHTML === lastServed.get(part)) continue;
    if (isInUse(part)) isHeld = true;
    else replacePart(part, next);
  }
  warn("held", isHeld && !getSelection().isCollapsed);
  warn("offline", false);
}

async function refresh() {
  isDue = true;
  if (isRefreshing) return;
  isRefreshing = true;
  while (isDue) {
    isDue = false;
    const slow = setTimeout(showOffline, beatMilliseconds);
    await update().catch(showOffline);
    clearTimeout(slow);
  }
  isRefreshing = false;
}

// listen refreshes the page at each commit. An EventSource could not send the key. A hidden tab gives up its connection, of which a browser has few.
async function listen() {
  listening.abort();
  listening = new AbortController();
  const { signal } = listening;
  while (!signal.aborted && !document.hidden) {
    try {
      const response = await ask("/changes", { signal });
      const events = response.body.getReader();
      while (response.ok && !(await events.read()).done) refresh();
    } catch {
      // The next beat shows whether the daemon is gone.
    }
    await new Promise((resolve) => setTimeout(resolve, beatMilliseconds));
  }
}

function onSelection() {
  if (getSelection().isCollapsed && !document.getElementById("held").hidden) refresh();
}

let beat;

// follow starts on a page that has just been shown.
export function follow() {
  for (const part of document.querySelectorAll("[data-live]")) lastServed.set(part, part.innerHTML);
  beat ??= setInterval(refresh, beatMilliseconds);
  document.addEventListener("visibilitychange", listen);
  document.addEventListener("selectionchange", onSelection);
  listen();
}
