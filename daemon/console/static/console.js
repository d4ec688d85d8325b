// This keeps a page current, proves that a form comes from this browser, and talks to a wallet.
const form = document.body.dataset.form;

// Signing in hands over a secret, once. Cookies are shared between the ports of a host, and storage is not.
function keepSecret() {
  if (location.hash.startsWith("#key=")) {
    if (localStorage.form !== form) Object.assign(localStorage, { form, browser: location.hash.slice("#key=".length) });
    history.replaceState(null, "", location.pathname);
  }
  addEventListener("formdata", (event) => event.target.method === "post" && event.formData.set("browser", localStorage.browser), true);
}

// A part is left alone while the keyboard or a selection is in it, and a click that is under way keeps its target.
async function refresh() {
  const response = await fetch(location.href).catch(() => null);
  document.getElementById("offline").hidden = Boolean(response) && response.status !== 401 && response.status < 500;
  if (!response?.ok) return;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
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

// A hidden tab gives up its connection, of which a browser has few.
function follow() {
  let changes;
  const listen = () => {
    changes?.close();
    if (document.hidden) return;
    changes = new EventSource("/changes");
    changes.onmessage = changes.onerror = refresh;
  };
  // A browser tries again by itself, but not after an answer such as a proxy's 502.
  setInterval(() => changes?.readyState === EventSource.CLOSED && listen(), 5000);
  document.addEventListener("visibilitychange", listen);
  listen();
}

async function handOver(wallet, url) {
  const fetchTransaction = async () => {
    const response = await fetch(url);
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

if (form) keepSecret();
if (document.querySelector("[data-live]")) follow();
document.querySelectorAll("#hand-over").forEach(offerWallets);
