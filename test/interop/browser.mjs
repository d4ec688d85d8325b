// What the console's browser tests share: a real Chromium that can reach only loopback, a wallet in it, and an agent.
//
// With SCREENSHOTS set to a folder, every page that a test looks at is pictured there, at a desktop's and a phone's width.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

const findChromium = "command -v chromium || command -v chromium-browser || command -v google-chrome";
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("sh", ["-c", findChromium]).toString().trim(),
  args: ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});
const complaints = [];

// close fails if any page has thrown an error, or broken its content security policy.
export async function close() {
  await browser.close();
  assert.deepEqual(complaints, []);
}

// announceWallet runs in the page. It announces a wallet by EIP-6963, whose answers come from the test.
function announceWallet() {
  async function request({ method, params = [] }) {
    const { result, code, message } = await window.askWallet(method, params);
    if (message) throw Object.assign(new Error(message), { code });
    return result;
  }
  const detail = { info: { uuid: "1", name: "Stub <b>wallet</b>" }, provider: { request } };
  addEventListener("eip6963:requestProvider", () => dispatchEvent(new CustomEvent("eip6963:announceProvider", { detail })));
}

// rejection is EIP-1193's error for a request that the user has declined.
export const rejection = Object.assign(new Error("User rejected the request."), { code: 4001 });

// openContext gives a browser profile with a wallet, which is {chainId, account, send}. Each request of a page is delayed by the latency.
export async function openContext(baseURL, wallet, latency = 0) {
  const context = await browser.newContext({ baseURL, viewport: { width: 1280, height: 860 } });
  context.setDefaultTimeout(12_000);
  context.on("weberror", (failure) => complaints.push(failure.error().message));
  context.on("console", (message) => message.text().includes("Content Security Policy") && complaints.push(message.text()));
  const answers = {
    eth_chainId: () => wallet.chainId,
    eth_accounts: () => [wallet.account],
    eth_requestAccounts: () => [wallet.account],
    wallet_switchEthereumChain: () => Promise.reject(rejection),
    eth_sendTransaction: (tx) => wallet.send(tx),
  };
  await context.exposeFunction("askWallet", async (method, params) => {
    try {
      return { result: await answers[method](...params) };
    } catch (error) {
      return { code: error.code, message: error.message };
    }
  });
  await context.addInitScript(announceWallet);
  if (latency > 0) {
    await context.route((url) => url.protocol === "http:" && !url.pathname.startsWith("/static/"), async (route) => {
      await sleep(latency);
      await route.fallback();
    });
  }
  return context;
}

// agentAt gives the two ways in which an agent asks the daemon.
export function agentAt(url, token) {
  async function post(path, body) {
    const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
    return (await fetch(url + path, { method: "POST", headers, body: JSON.stringify(body) })).json();
  }
  async function call(name, args) {
    const { result } = await post("/mcp", { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } });
    const text = result.content[0].text;
    return text.startsWith("{") ? JSON.parse(text) : { error: text };
  }
  return { post, call, check: (request) => post("/v1/check", request) };
}

export function sees(page, text, within = "main") {
  return page.locator(within).getByText(text).first().waitFor();
}

// look also holds a page to a phone's width.
export async function look(page, name) {
  for (const [size, width, colorScheme] of [["narrow", 360, "dark"], ["wide", 1280, "light"]]) {
    await page.setViewportSize({ width, height: 860 });
    await page.emulateMedia({ colorScheme });
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} is wider than ${width}`);
    if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${size}.png`, fullPage: true, caret: "initial" });
  }
}
