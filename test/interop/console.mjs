// An operator at the console, in a real Chromium. It prints what it handed to the
// wallet, and where it saved a report. Any failure ends it.
//
//   node console.mjs SCENE-AS-JSON
//
// With SCREENSHOTS set to a folder, every page is pictured there, wide and narrow, light and dark.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { chromium } from "playwright-core";

const scene = JSON.parse(process.argv[2]);
const executablePath = process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium || command -v chromium-browser || command -v google-chrome"]).toString().trim();
const browser = await chromium.launch({
  executablePath,
  args: ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});
const context = await browser.newContext({ baseURL: scene.url, viewport: { width: 1280, height: 860 } });
const page = await context.newPage();
const complaints = [];
page.on("pageerror", (error) => complaints.push(error.message));
page.on("console", (message) => message.text().includes("Content Security Policy") && complaints.push(message.text()));

await context.addInitScript(() => {
  const wallet = (window.stub = { chainId: "0x1", account: "0x" + "1".repeat(40), sent: [] });
  const answers = {
    eth_chainId: () => wallet.chainId,
    eth_accounts: () => [wallet.account],
    eth_requestAccounts: () => [wallet.account],
    wallet_switchEthereumChain: () => Promise.reject(Object.assign(new Error("User rejected the request."), { code: 4001 })),
    eth_sendTransaction: (tx) => wallet.sent.push(tx) && "0x" + "ab".repeat(32),
  };
  const detail = { info: { uuid: "1", name: "Stub <b>wallet</b>" }, provider: { request: async ({ method, params = [] }) => answers[method](...params) } };
  addEventListener("eip6963:requestProvider", () => dispatchEvent(new CustomEvent("eip6963:announceProvider", { detail })));
});

async function asAgent(path, body) {
  const headers = { Authorization: `Bearer ${scene.agentToken}`, "Content-Type": "application/json" };
  return (await fetch(scene.url + path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}
const check = (request) => asAgent("/v1/check", request);
const call = async (name, args) =>
  JSON.parse((await asAgent("/mcp", { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } })).result.content[0].text);
const sees = (text, within = "main") => page.locator(within).getByText(text).first().waitFor();
const press = (name) => page.getByRole("button", { name }).click();

// look also holds every page to a phone's width.
async function look(name) {
  for (const [size, width, colorScheme] of [["narrow", 360, "dark"], ["wide", 1280, "light"]]) {
    await page.setViewportSize({ width, height: 860 });
    await page.emulateMedia({ colorScheme });
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} is wider than ${width}`);
    if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${size}.png`, fullPage: true, caret: "initial" });
  }
}

await page.goto("/");
await sees("Sign in");
await look("signin");
await page.goto(scene.link);
await sees("No verdict yet");
assert.equal(page.url(), scene.url + "/");

// A proxy answers for a daemon that is down. The page says so, and finds its way back.
let loads = 2; // The empty page and its content get through.
await page.route(/\/(changes)?$/, (route) => (loads-- > 0 ? route.fallback() : route.fulfill({ status: 502 })));
await page.reload();
await page.locator("#offline").waitFor();
await page.unrouteAll();
await page.locator("#offline").waitFor({ state: "hidden" });

// A verdict arrives with no reload, and is approved by keyboard alone.
const review = await check(scene.overBudget);
await sees("Send 400 USDC", "#waiting");
await sees("Send 400 USDC", "#feed");
await page.locator("#waiting a").press("Enter");
await sees("spend-limit");
await look("review");
await page.getByRole("button", { name: "Approve" }).press("Enter");
await sees("It authorises one use");
const approved = await call("get_verdict", { id: review.id, wait: 0 });
assert.deepEqual([approved.authorises, approved.supersedes], [true, review.id]);

// A token that is named with HTML stays text, on the page and in its report.
const hostile = await check(scene.hostile);
await page.goto(`/verdicts/${hostile.id}`);
await sees(scene.hostileSymbol, "h1");
await sees(scene.hostile.note);
assert.equal(await page.locator("main img, main script, main b").count(), 0);
assert.equal(await page.locator("#hand-over").count(), 0);
await look("hostile");
const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Download the report").click()]);
await download.saveAs(scene.report);
await page.goto("file://" + scene.report);
await sees(scene.hostileSymbol, "h1");
assert.equal(await page.locator("img, b, form, link, script:not([type='application/json'])").count(), 0);
await look("report");

await page.goto(`/verdicts/${(await check(scene.poisoned)).id}`);
await sees("look-alike", "h1");
await look("lookalike");
await page.goto(`/verdicts/${(await check(scene.safeTx)).id}`);
await sees(scene.safeTxHash, ".hashes");
await look("safe");

// Refusal, consent, use and revocation.
const watch = () => call("watch_address", { address: scene.friend });
await page.goto((await watch()).authorizationUrl);
await sees("An agent asks to call watch_address");
await look("consent");
await press("Grant");
await sees("granted", "#granted");
assert.equal((await watch()).error, undefined);
await look("delegations");
await press("Revoke");
await sees("revoked", "#granted");
assert.ok((await watch()).error);

// The wallet gets nothing until its chain and its account match.
await page.goto("/preflight");
await page.getByLabel("To", { exact: true }).fill(scene.friend);
await page.getByLabel("Amount").fill("1,5");
await press("Check the transfer");
await page.getByRole("alert").getByText("amount").waitFor();
await look("preflight");
await page.getByLabel("Amount").fill("1.5");
await press("Check the transfer");
await press("Send with Stub <b>wallet</b>");
await sees("on another chain");
await page.evaluate(() => (stub.chainId = "0x539"));
await press("Send with");
await sees("another account selected");
await look("handover");
await page.evaluate((account) => (stub.account = account), scene.wallet);
await press("Send with");
await sees("Sent as 0xabab");
const sent = await page.evaluate(() => stub.sent);

await page.goto("/verdicts");
await page.locator("#list").waitFor();
await look("verdicts");
await page.getByLabel("Decision").selectOption("reject");
await press("Filter");
await page.waitForURL(/decision=reject/);
await page.locator("#list").waitFor();
assert.deepEqual(new Set(await page.locator("#list li > .badge").allTextContents()), new Set(["reject"]));
for (const [name, path] of [["alerts", "/alerts"], ["spending", "/spending"], ["missing", "/verdicts/none"], ["overview", "/"]]) {
  await page.goto(path);
  await page.getByRole("navigation").first().waitFor();
  await look(name);
}

// The operator visits another server on this host. Nothing that it is sent opens a page, and its links sign nobody out.
const received = [];
const neighbour = createServer((request, response) => {
  received.push(request.headers);
  response.end("<main>A neighbour</main>");
});
await once(neighbour.listen(0, "127.0.0.1"), "listening");
await page.evaluate((url) => location.assign(url), `http://127.0.0.1:${neighbour.address().port}/`);
await page.getByText("A neighbour").waitFor();
neighbour.close();
for (const { host, connection, ...headers } of received) {
  assert.equal((await fetch(scene.url + "/verdicts", { headers })).status, 401);
}
assert.deepEqual(await context.cookies(), []);
await page.goto("/#key=WRONG");
await sees("Send 400 USDC", "#feed");

await press("Sign out");
await sees("Sign in");
await page.goto(scene.link);
await sees("has been used");
assert.deepEqual(complaints, []);
await browser.close();
console.log(JSON.stringify(sent));
