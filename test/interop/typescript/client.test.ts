import assert from "node:assert/strict";
import { test } from "node:test";
import { Client, type Request, retryOnApproval, verifyVerdict } from "@clearwatch/client";
import { entryPoint07Address, entryPoint09Address, getUserOperationHash } from "viem/account-abstraction";
import { privateKeyToAddress } from "viem/accounts";
import { identityOf } from "./node_modules/@clearwatch/client/dist/match.js";
import { ask, assertStopped, daemon, decide, impatient, newAddress, payment, relayed, serve, setup, signedPayment } from "./setup.js";

const from = privateKeyToAddress(setup.keys.client);
const client = new Client();
const pay = (amount: number) => ({ chainId: 1, from, ...payment(newAddress(), amount) });

test("the client computes the daemon's digest for each form", async () => {
  const requests: Request[] = [
    pay(1),
    { ...pay(1), nonce: 0, gas: 100_000n },
    { chainId: 1, from, to: newAddress(), value: 256n, nonce: 1 },
    { chainId: 1, from, calls: [payment(newAddress(), 1), { ...payment(newAddress(), 2), value: 0n }] },
    { from, typedData: signedPayment(from, newAddress(), 1) },
    { from, message: "0x1234" },
    { from, message: { raw: Buffer.from("Grüße") } },
    { from, authorization: { address: setup.delegate, chainId: 1, nonce: 0 } },
  ];
  for (const request of requests) {
    const verdict = await client.check({ ...request, dryRun: true });
    assert.equal(verdict.decision, "safe", JSON.stringify(verdict.findings));
    assert.equal(verdict.authorises, false);
  }
});

test("the client, viem and the daemon agree on the hash of a sponsored operation", async () => {
  const gas = { callGasLimit: 1n, verificationGasLimit: 2n, preVerificationGas: 3n, maxFeePerGas: 5n, maxPriorityFeePerGas: 4n };
  const sponsor = {
    paymaster: newAddress(),
    paymasterData: "0xabcd",
    paymasterVerificationGasLimit: 6n,
    paymasterPostOpGasLimit: 7n,
  } as const;
  for (const [version, address, paymasterSignature] of [
    ["0.7", entryPoint07Address, undefined],
    ["0.9", entryPoint09Address, undefined],
    ["0.9", entryPoint09Address, "0x1234"],
  ] as const) {
    const userOperation = { ...gas, ...sponsor, paymasterSignature, sender: from, nonce: 0n, callData: "0x", signature: "0x" } as const;
    const request = { chainId: 1, entryPoint: { address, version }, userOperation, dryRun: true };
    const hash = getUserOperationHash({ chainId: 1, entryPointAddress: address, entryPointVersion: version, userOperation });
    assert.equal(identityOf(request).hash, hash);
    assert.equal((await client.check(request)).digest, hash);
  }
});

test("the client gets, lists and follows verdicts", async () => {
  const older = await client.check({ ...pay(1), note: "<b>café</b> \u2028 𝄞" });
  const newer = await client.check(pay(2));
  const first = await client.list({ wallet: from, limit: 1, since: new Date(0), finding: undefined });
  const second = await client.list({ wallet: from, limit: 1, cursor: first.next });
  assert.deepEqual([...first.items, ...second.items], [newer, older]);
  assert.deepEqual(await client.get(older.id), older);
  assert.equal((await client.status(older.id)).authorisation, "authorised");
  assert.throws(() => verifyVerdict(older, setup.foreign.did), { reason: "foreign" });
});

test("a wait ends with the time, a signal or the operator's decision", async () => {
  const review = await client.check(pay(150));
  assert.equal((await client.wait(review, { waitMs: 1 })).id, review.id);
  await assert.rejects(client.wait(review, { signal: AbortSignal.timeout(1) }), { name: "TimeoutError" });
  const waiting = client.wait(review.id);
  await decide(review.id, "approve");
  const outcome = await waiting;
  assert.equal(outcome.supersedes, review.id);
  assert.equal(outcome.authorises, true);
});

test("another genuine verdict does not pass for the one that is asked for", async (t) => {
  const review = await client.check(pay(150));
  const other = await client.check(pay(1));
  const swapped = await relayed(t, async () => JSON.stringify(other));
  await assert.rejects(swapped.wait(review), { reason: "mismatched" });
  await assert.rejects(swapped.get(review.id), { reason: "mismatched" });
  const edited = await relayed(t, async () => JSON.stringify({ items: [{ ...other, summary: "" }] }));
  await assert.rejects(edited.list(), { reason: "forged" });
});

test("a review that nobody decides is a stop, and is raised once", async () => {
  const request = pay(150);
  const first = await assertStopped(new Client({ waitMs: 1 }).authorise(request), "spend-limit");
  const second = await assertStopped(impatient.authorise(request), "spend-limit");
  assert.equal(second.id, first.id);
  await decide(first.id, "deny");
});

test("an action that has signed something is not run again", async (t) => {
  const approved = await relayed(t, async (path, body) => {
    const answer = await ask(daemon, path, body);
    const verdict = JSON.parse(answer);
    if (verdict.decision === "review") {
      await decide(verdict.id, "approve");
    }
    return answer;
  });
  let runs = 0;
  await retryOnApproval(async () => {
    runs += 1;
    await approved.authorise(pay(1));
    await approved.authorise(pay(150));
  });
  assert.equal(runs, 1);

  const both = retryOnApproval(() => {
    runs += 1;
    assert.equal(runs, 2);
    return Promise.all([approved.authorise(pay(150)), approved.authorise(pay(1))]);
  });
  await assertStopped(both, "spend-limit");
});

test("the client follows no redirect", async (t) => {
  let isReached = false;
  const elsewhere = await serve(t, async (_, response) => {
    isReached = true;
    response.end();
  });
  const url = await serve(t, async (_, response) => response.writeHead(307, { Location: elsewhere }).end());
  await assert.rejects(new Client({ url }).check(pay(1)), { name: "ApiError", status: 307 });
  assert.equal(isReached, false);
});

test("errors name their cause", async (t) => {
  await assert.rejects(new Client({ token: "wrong" }).check(pay(1)), { name: "ApiError", status: 401 });
  await assert.rejects(client.check({ ...pay(1), chainId: 5 }), { status: 400, message: /unknown chain 5/ });
  const url = await serve(t, async (request) => request.socket.destroy());
  await assert.rejects(new Client({ url }).check(pay(1)), { name: "UnreachableError" });
  assert.throws(() => new Client({ did: "" }), /CLEARWATCH_DID/);
  assert.throws(() => new Client({ did: daemon.did.slice(0, -1) }), /CLEARWATCH_DID/);
  assert.throws(() => new Client({ token: "" }), /CLEARWATCH_TOKEN/);
  assert.throws(() => new Client({ url: "127.0.0.1:7730" }), /CLEARWATCH_URL/);
});

test("settings may be as a file has them", async () => {
  const saved = new Client({ url: `${daemon.url}/`, token: `${daemon.token}\r\n`, did: `\uFEFF${daemon.did}\n` });
  assert.equal((await saved.list({ limit: 1 })).items.length, 1);
});
