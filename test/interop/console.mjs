// An operator's first visit to the console, in a real Chromium. It prints what it handed to the wallet. Any failure ends it.
//
//   node console.mjs SCENE-AS-JSON
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { agentAt, close, look as lookAt, openContext, sees as seesOn } from "./browser.mjs";

const scene = JSON.parse(process.argv[2]);
const sent = [];
const wallet = { chainId: "0x1", account: "0x" + "1".repeat(40), send: (tx) => sent.push(tx) && "0x" + "ab".repeat(32) };
const context = await openContext(scene.url, wallet);
const page = await context.newPage();
const { check, call } = agentAt(scene.url, scene.agentToken);
const sees = (text, within) => seesOn(page, text, within);
const press = (name) => page.getByRole("button", { name }).click();
const look = (name) => lookAt(page, name);

await page.goto("/");
await sees("Sign in");
await look("signin");
await page.goto(scene.link);
await sees("No verdict yet");
assert.equal(page.url(), scene.url + "/");

// A proxy answers for a daemon that is down. The page says so, and finds its way back.
let loads = 2; // The empty page and its content get through.
await page.route(/\/(changes|pulse)?$/, (route) => (loads-- > 0 ? route.fallback() : route.fulfill({ status: 502 })));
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
await sees("asks to have");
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
await sees("Switch it to local");
wallet.chainId = "0x539";
await press("Send with");
await sees("another account selected");
await look("handover");
wallet.account = scene.wallet;
await press("Send with");
await sees("0xabab", "#state");

await page.goto("/verdicts");
await page.locator("#list").waitFor();
await look("verdicts");
await page.getByText("Filters").click();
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
await close();
console.log(JSON.stringify(sent));
