// This hands a transaction to a wallet that announces itself by EIP-6963.
import { post } from "./session.js";

// userRejected is EIP-1193's code for a request that the user has declined. After any other error, it may have been sent.
const userRejected = 4001;

const wallets = new Map();
let isSending = false;

function say(tone, text) {
  const status = document.getElementById("wallet-status");
  status.className = `notice ${tone}`;
  status.textContent = text;
}

async function isOnChain(wallet, chain) {
  return BigInt(await wallet.request({ method: "eth_chainId" })) === BigInt(chain);
}

// connect fails unless the wallet is on the transaction's chain, and has its sender selected.
async function connect(wallet, { chain, chainName, from }) {
  await wallet.request({ method: "eth_requestAccounts" });
  if (!(await isOnChain(wallet, chain))) {
    const chainId = "0x" + BigInt(chain).toString(16);
    // A refusal to switch is reported by the check that follows.
    await wallet.request({ method: "wallet_switchEthereumChain", params: [{ chainId }] }).catch(() => {});
  }
  if (!(await isOnChain(wallet, chain))) throw new Error(`The wallet is on another chain. Switch it to ${chainName}.`);
  const [account] = await wallet.request({ method: "eth_accounts" });
  if (account?.toLowerCase() !== from.toLowerCase()) throw new Error(`The wallet has another account selected. Select ${from}.`);
}

// handOver returns the daemon's last answer, which leads to the page that follows the transaction.
async function handOver(wallet, { page, transaction }) {
  let hash;
  try {
    hash = await wallet.request({ method: "eth_sendTransaction", params: [transaction] });
  } catch (error) {
    if (error.code === userRejected) return post(`${page}/declined`);
    throw new Error(`The wallet did not say that it sent it, so look there before you pay again. ${error.message}`);
  }
  const response = await post(`${page}/sent`, { hash }).catch(() => null);
  if (!response?.ok) throw new Error(`The wallet has sent it as ${hash}, but the daemon could not be told.`);
  return response;
}

async function send(wallet, terms) {
  say("", "Look at your wallet.");
  await connect(wallet, terms);
  // The daemon gives the transaction only once, and only if it is safe now.
  let response = await post(terms.send);
  if (response.ok && !response.redirected) response = await handOver(wallet, await response.json());
  if (!response.redirected) throw new Error(`The daemon could not go on: ${response.statusText}. Reload the page.`);
  location.replace(response.url);
}

async function onSend(wallet, terms) {
  if (isSending) return;
  isSending = true;
  try {
    await send(wallet, terms);
  } catch (error) {
    say("bad", error.message);
    isSending = false;
  }
}

// offerWallets shows a button for each wallet, if the page has a transaction to send.
export function offerWallets() {
  const terms = document.getElementById("hand-over")?.dataset;
  if (!terms || wallets.size === 0) return;
  const buttons = [...wallets.values()].map(({ info, provider }) => {
    const button = document.createElement("button");
    button.className = "primary";
    button.textContent = `Send with ${String(info.name).slice(0, 40)}`;
    button.onclick = () => onSend(provider, terms);
    return button;
  });
  document.getElementById("senders").replaceChildren(...buttons);
}

addEventListener("replaced", (event) => event.target.id === "actions" && offerWallets());
addEventListener("eip6963:announceProvider", ({ detail }) => {
  wallets.set(detail.info.uuid, detail);
  offerWallets();
});
dispatchEvent(new Event("eip6963:requestProvider"));
