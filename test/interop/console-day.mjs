// A busy day at the console. Every answer is slow, and the operator clicks twice. The scenes build on each other, and run in order.
//
//   node console-day.mjs SCENE-AS-JSON
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, afterEach, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { concat, maxUint256, pad, parseGwei } from "viem";
import { agentAt, close, look, openContext, rejection, sees as seesOn } from "./browser.mjs";
import { callOf, connect, tokens, transfer, units } from "./console-chain.mjs";

const scene = JSON.parse(process.argv[2]);
const { supplier, blocked } = scene;
const latency = 60;
const chain = connect(scene.node);
const [trader, savings, other] = [scene.traderKey, scene.savingsKey, scene.otherKey].map(chain.holder);
await chain.fund(trader.address, { USDC: 100_000, USDT: 1000, WETH: 100 });
await chain.fund(savings.address, { USDC: 3_000_000, USDT: 40_000 });
await chain.fund(other.address, { USDT: 1000 });
await chain.setSupplies();
await chain.placeFeeds(scene.feedCode, other);

const backstage = async (path) => (await fetch(`${scene.control}/${path}`)).text();
const agent = agentAt(scene.url, scene.agentToken);
const operator = agentAt(scene.url, scene.operatorToken);
const from = (holder, call) => ({ chainId: 1, from: holder.address, ...call });
const ask = (holder, call) => agent.check(from(holder, call));
const wallet = { chainId: "0x1", account: trader.address, send: trader.send };
const context = await openContext(scene.url, wallet, latency);
const page = await context.newPage();
await page.goto(await backstage("link"));

const sees = (text, within) => seesOn(page, text, within);
const button = (name, on = page) => on.getByRole("button", { name });
const press = (name, on) => button(name, on).first().dblclick();
const textOf = (selector, on = page) => on.locator(selector).first().innerText();

async function open(path, on = page) {
  await on.goto(path);
  await on.getByRole("navigation", { name: "Pages", exact: true }).waitFor();
  return on;
}

async function eventually(isTrue) {
  for (const deadline = Date.now() + 30_000; !(await isTrue()); await sleep(50)) assert.ok(Date.now() < deadline, `never: ${isTrue}`);
}

async function read(path) {
  return (await fetch(scene.url + path, { headers: { Authorization: `Bearer ${scene.operatorToken}` } })).json();
}

async function usdcBudget() {
  const { items } = await read(`/v1/budgets?wallet=${trader.address}`);
  const { spent, reserved } = items.find((budget) => budget.unit === "USDC");
  return { spent, reserved };
}

async function paste(request, on = page) {
  await open(new URL("/preflight", on.url().startsWith("http") ? on.url() : scene.url).href, on);
  await on.getByLabel("JSON").fill(typeof request === "string" ? request : JSON.stringify(request));
  await press("Check the request", on);
  await on.locator("#decision").waitFor();
}

async function fillTransfer(fields) {
  for (const [label, value] of Object.entries(fields)) await page.getByLabel(label, { exact: true }).fill(value);
  await press("Check the transfer");
}

// pay has an agent ask, and send.
async function pay(holder, call) {
  const verdict = await ask(holder, call);
  assert.equal(verdict.decision, "safe", JSON.stringify(verdict.findings));
  await holder.mine(call);
  await eventually(async () => (await read(`/v1/verdicts/${verdict.id}?state=true`)).present === "mined");
  return verdict;
}

afterEach(async () => {
  Object.assign(wallet, { account: trader.address, send: trader.send });
  await backstage("node/slow");
  await chain.rpc("evm_setAutomine", true);
  for (const extra of context.pages().slice(1)) await extra.close();
});
after(close);

test("a payment that is checked twice is sent once, and its previews reserve nothing", async () => {
  const payment = from(trader, transfer(300, "USDC", supplier));
  const first = await context.newPage();
  await paste(payment, first);
  await paste(payment);
  await paste(from(trader, transfer(1950, "USDC", blocked)), await context.newPage());
  assert.deepEqual(await usdcBudget(), { spent: "0", reserved: "0" });
  assert.deepEqual((await read("/v1/alerts")).items, []);
  assert.equal((await read("/v1/verdicts")).items.length, 3);
  await look(page, "preview");

  // The first page hears of nothing, so its button is still there after the second page has sent.
  const isFirstsRefresh = (route) => route.request().method() === "GET" && route.request().resourceType() === "fetch";
  await first.route("**/verdicts/*", (route) => (isFirstsRefresh(route) ? route.abort() : route.fallback()));
  await press("Send with");
  await sees("It is already mined", "#state");
  assert.equal(await button("Send with").count(), 0);
  await first.unrouteAll();
  await button("Send with", first).evaluateAll((buttons) => buttons.forEach((stale) => stale.click()));
  await seesOn(first, "no longer offers it", "#state");
  await button("Send with", first).waitFor({ state: "detached" });
  assert.equal(await chain.balance("USDC", supplier), units(300, "USDC"));
  await look(page, "mined");

  await paste(payment);
  await sees("would do it twice", "#state");
  await eventually(async () => (await usdcBudget()).spent === "300");
  assert.deepEqual((await read("/v1/alerts")).items, []);
});

test("a wallet that declines frees the budget, and one that fails is not offered the payment again", async () => {
  wallet.send = () => Promise.reject(rejection);
  await paste(from(trader, transfer(450, "USDC", supplier)));
  await press("Send with");
  await sees("You declined it");
  assert.equal((await usdcBudget()).reserved, "0");

  wallet.send = () => Promise.reject(new Error("The extension has crashed."));
  await paste(from(trader, transfer(1, "USDT", supplier)));
  await press("Send with");
  await sees("look there before you pay again");
  await sees("may have been sent", "#state");
  assert.equal(await button("Send with").count(), 0);
});

test("with no wallet in the config, a page follows its transaction, also through a fee bump or a cancellation", async () => {
  const bare = await (await openContext(undefined, wallet, latency)).newPage();
  await open(scene.bareLink, bare);
  Object.assign(wallet, { account: other.address, send: other.send });
  await chain.rpc("evm_setAutomine", false);
  for (const [amount, replacement, outcome] of [[5, transfer(5, "USDT", supplier), "It is already mined"], [6, { to: other.address }, "It was not made"]]) {
    const nonce = await chain.client.getTransactionCount({ address: other.address });
    await paste(from(other, transfer(amount, "USDT", supplier)), bare);
    await press("Send with", bare);
    await seesOn(bare, "in no block yet", "#state");
    await eventually(async () => (await bare.locator("#state code").count()) === 1);
    // The follower must have seen the transaction once to know its nonce, and it looks every second.
    await sleep(1500);
    const hash = await other.send(replacement, { nonce, gas: 100_000n, maxFeePerGas: parseGwei("90"), maxPriorityFeePerGas: parseGwei("5") });
    await chain.rpc("anvil_mine", 3);
    await seesOn(bare, outcome, "#state");
    await seesOn(bare, hash, "#state");
    assert.equal(await button("Send with", bare).count(), 0);
  }
  await bare.context().close();
});

test("a request over two limits names both, and its page shows the budget as it is now", async () => {
  await pay(trader, transfer(500, "USDC", supplier));
  const early = await ask(trader, transfer(750, "USDC", supplier));
  await pay(trader, transfer(500, "USDC", supplier));
  const review = await ask(trader, transfer(800, "USDC", supplier));
  await open(`/verdicts/${review.id}`);
  await sees("over its limit of 500 USDC for one request");
  await sees("2,100 USDC would leave");
  assert.match(await textOf("#budgets"), /2,000 USDC a day.*1,300 USDC\s+2,100 USDC\s+100 USDC over/s);
  await look(page, "two-limits");

  // This one fitted the day when it was asked about, and no longer does.
  await open(`/verdicts/${early.id}`);
  assert.match(await textOf("#budgets"), /1,300 USDC\s+2,050 USDC\s+50 USDC over/);
  await press(/^Approve$/);
  await sees("The approval was stopped");
});

test("the overview shows a hard cap's use, and a move to another of the wallets", async () => {
  await pay(trader, transfer(0.99, "WETH", supplier));
  await pay(savings, transfer(500_000, "USDC", trader.address));
  await open("/");
  assert.match(await textOf("#wallets .budget:has-text('of 1 ETH'), #wallets .budget:has-text('of 1 WETH')"), /99%/);
  await sees("500,000 USDC", "#wallets .outflows");
  assert.match(await textOf("#feed li"), /Send 500,000 USDC to trader\s.*about \$500,000/s);
  assert.doesNotMatch(await textOf("#feed"), /0x[0-9a-f]{40}/i);
});

test("a reverted or cancelled payment is not green, and names what replaced it", async () => {
  const starved = transfer(11, "USDT", supplier);
  const reverted = await ask(trader, starved);
  await trader.mine(starved, { gas: 25_000n });
  const nonce = await chain.client.getTransactionCount({ address: trader.address });
  const cancelled = await ask(trader, { ...transfer(12, "USDT", supplier), nonce });
  await pay(trader, { to: savings.address, value: "1" });
  for (const [verdict, words] of [[reverted, "cost only its fee"], [cancelled, "to savings"]]) {
    await open(`/verdicts/${verdict.id}`);
    await sees("It was not made", "#state");
    await sees(words, "#state");
    assert.equal(await page.locator("#decision .good, #effects .good").count(), 0);
  }
  await look(page, "cancelled");
  await open("/verdicts");
  assert.equal(await page.locator("#list li:has-text('not made') .good").count(), 0);
  assert.ok((await page.locator("#list li:has-text('not made')").count()) >= 2);
});

test("a safe verdict that a reject has replaced loses its green, also in its signed report", async () => {
  const payment = transfer(13, "USDT", supplier);
  const verdict = await ask(savings, payment);
  await open(`/verdicts/${verdict.id}`);
  await page.locator(".decision.good").waitFor();
  // It is sent with a fee that no verdict would have allowed.
  await savings.mine(payment, { maxPriorityFeePerGas: parseGwei("30000"), maxFeePerGas: parseGwei("31000") });
  await page.locator(".decision.bad").waitFor();
  await sees("was safe", "#decision");

  const report = `${scene.folder}/report.html`;
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Download the report").dblclick()]);
  await download.saveAs(report);
  await page.goto(`file://${report}`);
  await sees("A later verdict has taken its place");
  assert.equal(await page.locator("#decision .good, a[href^='/']").count(), 0);
  await look(page, "replaced-report");
  assert.match(execFileSync(scene.binary, ["verify", report]).toString(), /^Valid report.*state was: mined.*that says reject/s);
});

test("what is left of an old allowance is not shown as given", async () => {
  const { contractAddress: vault } = await other.mine({ data: concat([scene.vaultCode, pad(tokens.USDC.address)]) });
  await other.mine(callOf(tokens.USDC.address, "approve", vault, units(1000, "USDC")));
  await chain.fund(other.address, { USDC: 5000 });
  await paste(from(other, callOf(vault, "deposit", units(100, "USDC"), other.address)));
  await sees("keeps an earlier allowance, and can still take 900 USDC", "#effects");
  assert.doesNotMatch(await textOf("#effects"), /Allows/);
});

test("a theft stays on top until it is acknowledged, and counts in the title of a hidden tab", async () => {
  for (const { id } of (await read("/v1/alerts?open=true&stopped=false")).items) await operator.post("/v1/alerts/ack", { ids: [id] });
  const hidden = await open("/policy", await context.newPage());
  await hidden.evaluate(() => {
    Object.defineProperty(document, "hidden", { value: true });
    document.dispatchEvent(new Event("visibilitychange"));
  });
  const countIn = async (on) => Number((await on.title()).match(/^\((\d+)\)/)?.[1] ?? 0);
  const before = await countIn(hidden);
  await savings.mine(transfer(39_000, "USDT", "0x000000000000000000000000000000000007e1ef"));
  await eventually(async () => (await read("/v1/alerts?open=true&stopped=false")).items.length > 0);
  for (const amount of [1, 2, 3, 4, 5]) await ask(trader, transfer(amount, "USDT", blocked));
  await eventually(async () => (await countIn(hidden)) === before + 1);
  assert.match(await hidden.title(), /Policy/);

  await open("/");
  await sees("39,000 USDT", "#happened");
  await sees("2 more", "#stopped");
  await look(page, "overview");
  await page.setViewportSize({ width: 360, height: 740 });
  assert.ok((await page.locator("#happened li").boundingBox()).y < 300);
  await page.setViewportSize({ width: 1280, height: 860 });
  await press("Acknowledge");
  await page.locator("#happened li").waitFor({ state: "detached" });
  assert.equal((await read("/v1/alerts?open=true&stopped=true&severity=critical")).items.length, 5);
});

test("a review outlasts 500 newer verdicts, and a Safe's proposal waits only while it can be executed", async () => {
  const noise = (i) => agent.check({ chainId: 1337, from: other.address, message: `Hello ${i}`, dryRun: true });
  for (let i = 0; i < 500; i += 50) await Promise.all(Array.from({ length: 50 }, (_, j) => noise(i + j)));
  await open("/");
  await sees("Send 800 USDC", "#waiting");
  const hash = await backstage("propose/7000");
  await sees("7,000 ETH", "#waiting");
  await backstage(`withdraw/${hash}`);
  await page.locator("#waiting").getByText("7,000 ETH").waitFor({ state: "detached" });
  await backstage("propose/8000");
  await sees("8,000 ETH", "#waiting");
  await backstage("cancel");
  await page.locator("#waiting").getByText("8,000 ETH").waitFor({ state: "detached" });
});

test("a blind watcher says since when, and an approval after the outage goes through", async () => {
  await open("/");
  await backstage("node/down");
  const review = await ask(trader, transfer(5, "USDC", supplier));
  assert.equal(review.decision, "review");
  await sees("is blind", "#trouble");
  await sees("cannot see", "#happened");
  assert.doesNotMatch(await textOf("#chains .watcher:has-text('blind')"), /just now/);
  await look(page, "blind");
  await backstage("node/slow");
  await page.locator("#happened").getByText("cannot see").first().waitFor({ state: "detached" });

  await open(`/verdicts/${review.id}`);
  await press(/^Approve$/);
  await sees("It authorises one use");
});

test("Deny waits for no node, and says so when it comes too late", async () => {
  const [denied, contested] = [await ask(trader, transfer(601, "USDC", supplier)), await ask(trader, transfer(602, "USDC", supplier))];
  await open(`/verdicts/${denied.id}`);
  await backstage("node/hanging");
  await press("Deny");
  await sees("The operator has denied this request");
  assert.equal(await page.locator("#notice").count(), 0);
  await backstage("node/slow");
  await open(`/verdicts/${denied.id}`);
  assert.doesNotMatch(await textOf("#decision"), /approve/i);

  await open(`/verdicts/${contested.id}`);
  await page.route(`**/verdicts/${contested.id}`, (route) => route.abort());
  assert.equal((await operator.post(`/v1/verdicts/${contested.id}/approve`)).decision, "safe");
  await press("Deny");
  await sees("Your denial came too late");
  await button("Revoke").waitFor();
  await look(page, "late-denial");
  await page.unrouteAll();
});

test("a page says when selected text or a stalled daemon holds it up", async () => {
  await open("/verdicts");
  await page.locator("#list li").first().selectText();
  await ask(trader, transfer(77, "USDT", blocked));
  await page.locator("#held").waitFor();
  await page.evaluate(() => getSelection().removeAllRanges());
  await sees("Send 77 USDT", "#list");
  await page.locator("#held").waitFor({ state: "hidden" });

  const stalled = [];
  await page.route("**/verdicts", (route) => stalled.push(route));
  await ask(trader, transfer(78, "USDT", blocked));
  await page.locator("#offline").waitFor();
  assert.match(await page.title(), /^\(\?\)/);
  await Promise.all(stalled.map((route) => route.continue()));
  await page.unrouteAll();
  await page.locator("#offline").waitFor({ state: "hidden" });
});

test("consent is asked in a sentence, and neither a second click nor an old tab changes the answer", async () => {
  const watch = (digit) => agent.call("watch_address", { address: "0x" + digit.repeat(40), chainId: 1 });
  for (const address of ["0x12", trader.address]) assert.equal((await agent.call("watch_address", { address, chainId: 1 })).resumeToken, undefined);
  const [refused, allowed] = [await watch("3"), await watch("4")];

  const visitor = await (await openContext(scene.url, wallet, latency)).newPage();
  await visitor.goto(refused.authorizationUrl);
  await seesOn(visitor, "Sign in");
  await visitor.goto(await backstage("link"));
  await seesOn(visitor, /asks to have 0x3{40} on ethereum watched/);
  await seesOn(visitor, "stays watched after the grant has ended");

  await open(refused.authorizationUrl);
  await press("Deny");
  await sees("denied", "#denied");
  await press("Grant", visitor);
  await seesOn(visitor, "Nothing was granted");
  await visitor.context().close();

  await open(allowed.authorizationUrl);
  await sees("You have denied this earlier");
  await look(page, "consent");
  await page.getByLabel("Allow other arguments").check();
  await page.getByLabel("Allow other arguments").press("Enter");
  await button("Grant").evaluate((grant) => {
    // These are two requests, as from two tabs.
    const fields = new URLSearchParams(new FormData(grant.form, grant));
    return fetch(grant.form.action, { method: "POST", body: fields, headers: { "Clearwatch-Session": localStorage.session } });
  });
  await press("Grant");
  await sees("granted", "#granted");
  assert.equal((await watch("3")).error, "policy_denied");
  assert.equal((await watch("5")).watched, true);
  await sees("0x5555", "#added");
  await look(page, "delegations");
  await press("Remove");
  await sees("None has been added", "#added");
});

test("a form keeps what was typed, and says what is wrong beside the field", async () => {
  await open("/preflight");
  await fillTransfer({ To: "0x" + "ab".repeat(32), Asset: "usdt", Amount: ".5" });
  await sees(/^To: it has 64 digits, as a transaction's hash has/, "div:has(> label > [name=recipient])");
  await look(page, "preflight");
  await fillTransfer({ To: supplier, Amount: "0.0000001" });
  await sees(/^Amount: 0.0000001 is finer/, "div:has(> label > [name=amount])");
  await fillTransfer({ Amount: ".5" });
  await sees("Send 0.5 USDT", "h1");
  await page.goBack();
  await eventually(async () => (await page.getByLabel("Amount").inputValue()) === ".5");

  for (const [symbol, amount, words] of [["USDT", "5000", /holds [\d,.]+ USDT but needs 5,000 USDT/], ["WETH", "200", "holds 99.01 WETH but needs 200 WETH"], ["USDC", "9000000", "needs 9,000,000 USDC"]]) {
    await fillTransfer({ Asset: symbol, Amount: amount });
    await sees(words, ".findings li:first-child");
    await look(page, "too-little");
    await page.getByRole("link", { name: "Edit" }).click();
    await eventually(async () => (await page.getByLabel("Amount").inputValue()) === amount);
  }
});

test("a permit with no deadline says never, and a signed transaction says how far it has got", async () => {
  const members = (text) => text.split(",").map((member) => ({ type: member.split(" ")[0], name: member.split(" ")[1] }));
  await paste(from(trader, { typedData: {
    primaryType: "Permit",
    types: {
      EIP712Domain: members("string name,string version,uint256 chainId,address verifyingContract"),
      Permit: members("address owner,address spender,uint256 value,uint256 nonce,uint256 deadline"),
    },
    domain: { name: "USD Coin", version: "2", chainId: 1, verifyingContract: tokens.USDC.address },
    message: { owner: trader.address, spender: supplier, value: "1000000", nonce: "0", deadline: String(maxUint256) },
  } }));
  await sees("never", ".calls");
  assert.doesNotMatch(await textOf("main"), /\d{70}/);

  const prepared = await chain.client.prepareTransactionRequest({ account: other.account, chain: null, chainId: 1, ...transfer(7, "USDT", supplier) });
  const raw = await other.account.signTransaction(prepared);
  await paste(raw);
  await sees("It is signed already", "#state");
  await chain.rpc("eth_sendRawTransaction", raw);
  await paste(raw);
  await sees("It is already mined", "#state");
  assert.equal(await page.locator("#actions button").count(), 0);
});

test("Send is judged again when it is pressed, and goes away when the verdict expires", async () => {
  await paste(from(trader, transfer(60, "USDC", supplier)));
  await sees("safe", "#decision");
  await pay(trader, transfer(60, "USDC", other.address));
  wallet.send = () => assert.fail("the wallet was given a payment that is over the budget");
  await press("Send with");
  await sees("is no longer safe");

  await paste(from(trader, transfer(2, "USDT", supplier)));
  await button("Send with").waitFor();
  await backstage("advance/5m");
  await button("Send with").waitFor({ state: "detached" });
  await sees("an expired preview", "#state");
  await press("Check it again");
  await button("Send with").waitFor();
});

test("every page fits a phone at the end of the day", async () => {
  await ask(trader, transfer(20, "USDT", supplier));
  for (const name of ["verdicts", "reviews", "alerts", "spending", "allowances", "policy", "agents"]) await look(await open(`/${name}`), name);
});
