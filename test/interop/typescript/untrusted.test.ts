// Each way to sign meets each answer that must not be trusted.
import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import type { Client, VerificationError } from "@clearwatch/client";
import { GuardedSigner } from "@clearwatch/client/ethers";
import { guardSmartAccount } from "@clearwatch/client/smart-account";
import { guard } from "@clearwatch/client/viem";
import { Wallet } from "ethers";
import { toSimple7702SmartAccount } from "viem/account-abstraction";
import { privateKeyToAccount, privateKeyToAddress } from "viem/accounts";
import { ask, daemon, newAddress, node, payment, relayed, setup, signedPayment } from "./setup.js";

const key = privateKeyToAccount(setup.keys.client);
const wallet = new Wallet(setup.keys.client);
const smartAccount = await toSimple7702SmartAccount({ client: node, owner: key });

const fees = { maxFeePerGas: 10n ** 10n, maxPriorityFeePerGas: 10n ** 9n };
const transaction = { chainId: 1, nonce: 0, ...fees, ...payment(newAddress(), 1) };
const typedData = signedPayment(key.address, newAddress(), 1);
const authorization = { address: setup.delegate, chainId: 1, nonce: 0 };
const operation = {
  ...fees,
  nonce: 0n,
  callData: await smartAccount.encodeCalls([payment(newAddress(), 1)]),
  callGasLimit: 200_000n,
  verificationGasLimit: 200_000n,
  preVerificationGas: 60_000n,
  factory: "0x7702",
  authorization: await key.signAuthorization(authorization),
  signature: "0x",
} as const;

const ways: Record<string, (client: Client) => Promise<unknown> | undefined> = {
  "viem's transaction": (client) => guard(key, { client }).signTransaction({ ...transaction, gas: 100_000n }),
  "viem's typed data": (client) => guard(key, { client }).signTypedData(typedData),
  "viem's message": (client) => guard(key, { client }).signMessage({ message: "Hello" }),
  "viem's authorisation": (client) => guard(key, { client }).signAuthorization?.(authorization),
  "ethers' transaction": (client) => new GuardedSigner(wallet, { client }).signTransaction({ ...transaction, gasLimit: 100_000n }),
  "ethers' typed data": (client) =>
    new GuardedSigner(wallet, { client }).signTypedData(typedData.domain, typedData.types, typedData.message),
  "ethers' message": (client) => new GuardedSigner(wallet, { client }).signMessage("Hello"),
  "ethers' authorisation": (client) => new GuardedSigner(wallet, { client }).authorize(authorization),
  "a user operation": (client) => guardSmartAccount(smartAccount, { client }).signUserOperation(operation),
};

/** Returns a function that counts the calls so far to anything that signs. */
function countSignatures(t: TestContext): () => number {
  const spies = [
    ...(["signTransaction", "signTypedData", "signMessage", "signAuthorization"] as const).map((name) => t.mock.method(key, name)),
    t.mock.method(wallet.signingKey, "sign"),
  ];
  return () => spies.reduce((sum, spy) => sum + spy.mock.callCount(), 0);
}

const check = (request: object, target = daemon) => ask(target, "/v1/check", JSON.stringify(request));
const unrelated = await check({ from: key.address, message: "Something else" });

for (const [name, sign] of Object.entries(ways)) {
  test(`${name} is signed only on a verdict that holds`, async (t) => {
    const signatures = countSignatures(t);
    let answer: (request: object) => Promise<string>;
    const client = await relayed(t, (_, body) => answer(JSON.parse(body)));
    async function assertRefused(reason: VerificationError["reason"], given: typeof answer) {
      answer = given;
      await assert.rejects(async () => sign(client), { name: "VerificationError", reason });
    }

    let dryRun = "";
    answer = async (request) => {
      dryRun = await check({ ...request, dryRun: true });
      return dryRun;
    };
    await assert.rejects(async () => sign(client), { name: "StopError", message: /is safe\. A dry run authorises nothing/ });
    await assertRefused("forged", async () => JSON.stringify({ ...JSON.parse(dryRun), authorises: true }));
    await assertRefused("forged", async () => "<html>");
    await assertRefused("mismatched", async () => unrelated);

    let foreign = "";
    await assertRefused("foreign", async (request) => {
      foreign = await check(request, setup.foreign);
      return foreign;
    });
    await assertRefused("forged", async () => foreign.replaceAll(setup.foreign.did, daemon.did));

    let genuine = "";
    const now = t.mock.method(Date, "now");
    await assertRefused("expired", async (request) => {
      genuine = await check(request);
      now.mock.mockImplementation(() => Date.parse(JSON.parse(genuine).expiresAt));
      return genuine;
    });
    now.mock.restore();
    assert.equal(signatures(), 0);

    answer = async () => genuine;
    await sign(client);
    assert.equal(signatures(), 1);
  });
}

test("a verdict for another account or chain signs nothing", async (t) => {
  for (const other of [{ from: privateKeyToAddress(setup.keys.viem) }, { chainId: 1 }]) {
    const client = await relayed(t, (_, body) => check({ ...JSON.parse(body), ...other }));
    const account = guard(key, { client, chainId: "chainId" in other ? 8453 : 1 });
    await assert.rejects(account.signMessage({ message: "Hello" }), { reason: "mismatched", message: /another account|chain 1, not 8453/ });
  }
});

test("a verdict for other fees signs nothing", async (t) => {
  let first: string | undefined;
  const client = await relayed(t, async (_, body) => {
    first ??= await check(JSON.parse(body));
    return first;
  });
  const account = guard(key, { client });
  await account.signTransaction({ ...transaction, gas: 100_000n });
  await assert.rejects(account.signTransaction({ ...transaction, gas: 100_000n, maxFeePerGas: 10n ** 13n }), { reason: "mismatched" });
});
