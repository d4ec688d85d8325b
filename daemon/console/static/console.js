// This loads a page's content, keeps it current, sends its forms, and talks to a wallet.
import { ask, parse, save, submit, takeKey } from "./session.js";

const retryMilliseconds = 3000;

function showOffline() {
  document.getElementById("offline").hidden = false;
}

// show puts an answer in the place of the page.
async function show(response) {
  if (!response.headers.get("Content-Type")?.startsWith("text/html")) return showOffline();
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
  if (response.redirected) location.assign(response.url);
  else await show(response);
}

async function onClick(event) {
  const link = event.target.closest("main a[download]");
  if (!link) return;
  event.preventDefault();
  const response = await ask(link.href);
  await (response.ok ? save(response) : show(response));
}

// A part is left alone while the keyboard or a selection is in it, and a click that is under way keeps its target.
async function refresh() {
  const response = await ask(location.href).catch(() => null);
  document.getElementById("offline").hidden = Boolean(response) && response.status !== 401 && response.status < 500;
  if (!response?.ok) return;
  const fresh = await parse(response);
  document.title = fresh.title;
  for (const part of document.querySelectorAll("[data-live]")) {
    const next = fresh.getElementById(part.id);
    const selected = !getSelection().isCollapsed && part.contains(getSelection().anchorNode);
    if (!next || next.innerHTML === part.innerHTML || selected || part.matches(":active")) continue;
    const focused = part.contains(document.activeElement) && document.activeElement.outerHTML;
    part.replaceChildren(...next.childNodes);
    [...part.querySelectorAll("a, button")].find((element) => element.outerHTML === focused)?.focus({ preventScroll: true });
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
    await listen(signal).catch(() => {}); // The refresh below shows whether the daemon is gone.
    if (signal.aborted) return;
    await refresh().catch(showOffline);
    await new Promise((resolve) => setTimeout(resolve, retryMilliseconds));
  }
}

async function handOver(wallet, url) {
  const fetchTransaction = async () => {
    const response = await ask(url);
    if (!response.ok) throw new Error("The verdict no longer holds. Have the transaction checked again.");
    return response.json();
  };
  const { chainId, from } = await fetchTransaction();
  const onChain = async () => BigInt(await wallet.request({ method: "eth_chainId" })) === BigInt(chainId);
  await wallet.request({ method: "eth_requestAccounts" });
  if (!(await onChain())) await wallet.request({ method: "wallet_switchEthereumChain", params: [{ chainId }] }).catch(() => {});
  if (!(await onChain())) throw new Error(`The wallet is on another chain. Switch it to chain ${BigInt(chainId)}.`);
  const [account] = await wallet.request({ method: "eth_accounts" });
  if (account?.toLowerCase() !== from) throw new Error(`The wallet has another account selected. Select ${from}.`);
  // The prompts may have taken minutes, so the daemon is asked once more.
  return wallet.request({ method: "eth_sendTransaction", params: [await fetchTransaction()] });
}

// Wallets announce themselves by EIP-6963.
function offerWallets(section) {
  const status = section.querySelector("[role=status]");
  const say = (tone, textContent) => Object.assign(status, { className: `notice ${tone}`, textContent });
  const offered = new Set();
  const disable = (disabled) => section.querySelectorAll("button").forEach((button) => (button.disabled = disabled));
  addEventListener("eip6963:announceProvider", ({ detail: { info, provider } }) => {
    if (offered.has(info.uuid)) return;
    offered.add(info.uuid);
    const button = Object.assign(document.createElement("button"), { className: "primary", textContent: `Send with ${String(info.name).slice(0, 40)}` });
    button.onclick = async () => {
      disable(true);
      say("", "Look at your wallet.");
      try {
        say("good", `Sent as ${await handOver(provider, section.dataset.from)}`);
      } catch (error) {
        say("bad", `The wallet did not report it sent. ${error.message}`);
        disable(false);
      }
    };
    status.before(button);
    status.textContent = "The wallet gets this very transaction, once its chain and account match.";
  });
  dispatchEvent(new Event("eip6963:requestProvider"));
}

addEventListener("submit", (event) => onSubmit(event).catch(showOffline));
addEventListener("click", (event) => onClick(event).catch(showOffline));
document.addEventListener("visibilitychange", follow);
if (document.querySelector("#sign-in[hidden]")) load().catch(showOffline);
