// This loads a page's content, keeps it current, sends its forms, and talks to a wallet.
import { ask, parse, save, submit, takeKey } from "./session.js";

const retryMilliseconds = 3000;

function showOffline() {
  document.getElementById("offline").hidden = false;
}

// show puts an answer in the place of the page.
async function show(response) {
  const isPage = response.headers.get("Content-Type")?.startsWith("text/html");
  if (!isPage) {
    showOffline();
    return;
  }
  const page = await parse(response);
  page.getElementById("sign-in")?.removeAttribute("hidden");
  document.title = page.title;
  document.body.replaceWith(page.body);
  document.getElementById(location.hash.slice(1))?.scrollIntoView();
  document.querySelectorAll("#hand-over").forEach(offerWallets);
  follow();
}

async function load() {
  await takeKey();
  await show(await ask(location.href));
}

async function onSubmit(event) {
  if (event.target.method !== "post") return;
  event.preventDefault();
  const response = await submit(event.target, event.submitter);
  if (response.redirected) {
    location.assign(response.url);
    return;
  }
  await show(response);
}

async function onClick(event) {
  const link = event.target.closest("main a[download]");
  if (!link) return;
  event.preventDefault();
  const response = await ask(link.href);
  if (response.ok) {
    await save(response);
    return;
  }
  await show(response);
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
  part.replaceChildren(...next.childNodes);
  const controls = [...part.querySelectorAll("a, button")];
  controls.find((control) => control.outerHTML === focusedHTML)?.focus({ preventScroll: true });
}

// refresh fetches the page again, and replaces the live parts that have changed.
async function refresh() {
  const response = await ask(location.href).catch(() => null);
  const isConnected = response !== null && response.status !== 401 && response.status < 500;
  document.getElementById("offline").hidden = isConnected;
  if (!response?.ok) return;
  const fresh = await parse(response);
  document.title = fresh.title;
  for (const part of document.querySelectorAll("[data-live]")) {
    const next = fresh.getElementById(part.id);
    const hasChanged = next !== null && next.innerHTML !== part.innerHTML;
    if (hasChanged && !isInUse(part)) replacePart(part, next);
  }
}

// listen refreshes the page at each event of the daemon's feed, and returns when that ends. An EventSource could not send the key.
async function listen(signal) {
  const response = await ask("/changes", { signal });
  if (!response.ok) return;
  const events = response.body.getReader();
  while (!(await events.read()).done) await refresh();
}

let following = new AbortController();

// A hidden tab gives up its connection, of which a browser has few.
async function follow() {
  following.abort();
  following = new AbortController();
  const { signal } = following;
  if (document.hidden || !document.querySelector("[data-live]")) return;
  while (!signal.aborted) {
    // A failure is ignored here, because the refresh below shows whether the daemon is gone.
    await listen(signal).catch(() => {});
    if (signal.aborted) return;
    await refresh().catch(showOffline);
    await new Promise((resolve) => setTimeout(resolve, retryMilliseconds));
  }
}

async function fetchTransaction(url) {
  const response = await ask(url);
  if (!response.ok) throw new Error("The verdict no longer holds. Have the transaction checked again.");
  return response.json();
}

async function isOnChain(wallet, chainId) {
  const walletChainId = await wallet.request({ method: "eth_chainId" });
  return BigInt(walletChainId) === BigInt(chainId);
}

// handOver has a wallet send the transaction at url, once its chain and account match, and returns the hash.
async function handOver(wallet, url) {
  const { chainId, from } = await fetchTransaction(url);
  await wallet.request({ method: "eth_requestAccounts" });
  if (!(await isOnChain(wallet, chainId))) {
    // A refusal to switch is reported by the check that follows.
    await wallet.request({ method: "wallet_switchEthereumChain", params: [{ chainId }] }).catch(() => {});
  }
  if (!(await isOnChain(wallet, chainId))) throw new Error(`The wallet is on another chain. Switch it to chain ${BigInt(chainId)}.`);
  const [account] = await wallet.request({ method: "eth_accounts" });
  if (account?.toLowerCase() !== from) throw new Error(`The wallet has another account selected. Select ${from}.`);
  // The prompts may have taken minutes, so the daemon is asked once more.
  const transaction = await fetchTransaction(url);
  return wallet.request({ method: "eth_sendTransaction", params: [transaction] });
}

function showStatus(section, tone, text) {
  const status = section.querySelector("[role=status]");
  status.className = `notice ${tone}`;
  status.textContent = text;
}

function setButtonsDisabled(section, disabled) {
  for (const button of section.querySelectorAll("button")) {
    button.disabled = disabled;
  }
}

async function sendWith(wallet, section) {
  setButtonsDisabled(section, true);
  showStatus(section, "", "Look at your wallet.");
  try {
    const hash = await handOver(wallet, section.dataset.from);
    showStatus(section, "good", `Sent as ${hash}`);
  } catch (error) {
    showStatus(section, "bad", `The wallet did not report it sent. ${error.message}`);
    setButtonsDisabled(section, false);
  }
}

// offerWallets adds a button for each wallet that announces itself by EIP-6963.
function offerWallets(section) {
  const status = section.querySelector("[role=status]");
  const offered = new Set();
  addEventListener("eip6963:announceProvider", ({ detail: { info, provider } }) => {
    if (offered.has(info.uuid)) return;
    offered.add(info.uuid);
    const button = document.createElement("button");
    button.className = "primary";
    button.textContent = `Send with ${String(info.name).slice(0, 40)}`;
    button.onclick = () => sendWith(provider, section);
    status.before(button);
    status.textContent = "The wallet gets this very transaction, once its chain and account match.";
  });
  dispatchEvent(new Event("eip6963:requestProvider"));
}

addEventListener("submit", (event) => onSubmit(event).catch(showOffline));
addEventListener("click", (event) => onClick(event).catch(showOffline));
document.addEventListener("visibilitychange", follow);
if (document.querySelector("#sign-in[hidden]")) load().catch(showOffline);
