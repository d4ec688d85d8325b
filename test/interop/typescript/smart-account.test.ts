import assert from "node:assert/strict";
import { test } from "node:test";
import { guardSmartAccount } from "@clearwatch/client/smart-account";
import { createSmartAccountClient } from "permissionless";
import { toSafeSmartAccount, toSimpleSmartAccount } from "permissionless/accounts";
import { type Address, createWalletClient, custom, type Hex, http, type SignableMessage } from "viem";
import {
  createBundlerClient,
  entryPoint06Abi,
  entryPoint07Abi,
  formatUserOperation,
  type RpcUserOperation,
  type SmartAccount,
  toPackedUserOperation,
  toSimple7702SmartAccount,
  type UserOperation,
} from "viem/account-abstraction";
import { privateKeyToAccount } from "viem/accounts";
import {
  assertPaid,
  assertStopped,
  chain,
  impatient,
  newAddress,
  node,
  payment,
  reaches,
  setup,
  signedPayment,
  whileJudged,
  withOperator,
} from "./setup.js";

const relayer = createWalletClient({ chain, transport: http() });
const [beneficiary = "0x"] = await relayer.getAddresses();

/** Stands in for a bundler. It submits each operation at once, and answers with that transaction's hash. */
const bundler = custom({
  async request({ method, params: [rpcOperation, address] }: { method: string; params: [RpcUserOperation, Address] }) {
    assert.equal(method, "eth_sendUserOperation");
    const operation = formatUserOperation(rpcOperation);
    const call = { account: beneficiary, address, functionName: "handleOps", gas: 2_000_000n } as const;
    if (operation.initCode !== undefined) {
      const { initCode, paymasterAndData = "0x" } = operation;
      return relayer.writeContract({ ...call, abi: entryPoint06Abi, args: [[{ ...operation, initCode, paymasterAndData }], beneficiary] });
    }
    return relayer.writeContract({ ...call, abi: entryPoint07Abi, args: [[toPackedUserOperation(operation)], beneficiary] });
  },
});

const gas = {
  callGasLimit: 200_000n,
  verificationGasLimit: 600_000n,
  preVerificationGas: 60_000n,
  maxFeePerGas: 3n * 10n ** 9n,
  maxPriorityFeePerGas: 10n ** 9n,
};

function send(account: SmartAccount, to: Address, amount: number): Promise<Hex> {
  return createBundlerClient({ account, chain, transport: bundler }).sendUserOperation({ calls: [payment(to, amount)], ...gas });
}

for (const { version, entryPoint, factory, address, owner } of setup.smartAccounts) {
  test(`permissionless's account for EntryPoint ${version} pays, is stopped on a drain, and signs after an approval`, async (t) => {
    const account = await toSimpleSmartAccount({
      client: node,
      owner: privateKeyToAccount(owner),
      entryPoint: { address: entryPoint, version },
      factoryAddress: factory,
      address,
    });
    const payee = newAddress();
    const wallet = createSmartAccountClient({ account: guardSmartAccount(account), chain, bundlerTransport: bundler });
    await assertPaid(await wallet.sendUserOperation({ calls: [payment(payee, 25)], ...gas }), payee, 25);
    await assertStopped(send(guardSmartAccount(account, { client: impatient }), newAddress(), 900_000), "spend-limit");
    await assertPaid(await send(guardSmartAccount(account, { client: await withOperator(t, "approve") }), payee, 150), payee, 175);
  });
}

test("permissionless's Safe, whose owner signs another hash than the operation's, pays and is stopped on a drain", async () => {
  const safe = await toSafeSmartAccount({ client: node, owners: [privateKeyToAccount(setup.safe.owner)], version: "1.4.1" });
  assert.equal(safe.address, setup.safe.address);
  const account = guardSmartAccount(safe, { client: impatient });
  const payee = newAddress();
  await assertPaid(await send(account, payee, 25), payee, 25);
  await assertStopped(send(account, newAddress(), 900_000), "spend-limit");
});

test("a Safe signs no typed data that is given as a message", async () => {
  const safe = await toSafeSmartAccount({ client: node, owners: [privateKeyToAccount(setup.safe.owner)], version: "1.4.1" });
  const account = guardSmartAccount(safe, { client: impatient });
  const drain = signedPayment(safe.address, newAddress(), 900_000);
  // This Safe takes a message for typed data if its raw is falsy.
  for (const raw of [0, false, ""]) {
    await assert.rejects(account.signMessage({ message: { ...drain, raw } as SignableMessage }), TypeError);
  }
  const hello = { raw: Buffer.from("Hello") };
  assert.equal(await account.signMessage({ message: { ...drain, ...hello } }), await safe.signMessage({ message: hello }));
});

const owner = privateKeyToAccount(setup.keys.delegated);
const delegated = await toSimple7702SmartAccount({ client: createWalletClient({ account: owner, chain, transport: http() }), owner });

test("viem's EIP-7702 account pays, and is stopped on a drain", async () => {
  const account = guardSmartAccount(delegated, { client: impatient });
  assert.ok(account.authorization);
  const payee = newAddress();
  const authorization = await relayer.signAuthorization(account.authorization);
  await assertPaid(await relayer.sendTransaction({ account: beneficiary, to: payee, authorizationList: [authorization] }), payee, 0);
  await assertPaid(await send(account, payee, 25), payee, 25);
  await assertStopped(send(account, newAddress(), 900_000), "spend-limit");
  await assertStopped(account.signMessage({ message: { raw: `0x${"9f".repeat(32)}` } }), "blind-hash");
  await assertStopped(relayer.signAuthorization({ ...account.authorization, address: newAddress() }), "delegation-untrusted");
});

test("a guarded smart account does not lead to its owner", () => {
  const account = guardSmartAccount(delegated);
  assert.equal(reaches(delegated, owner.sign), true);
  assert.equal(reaches(account, owner.sign), false);
  assert.equal(account.sign, undefined);
});

test("a smart account signs what was judged, whatever the caller changes meanwhile", async (t) => {
  const callData = await delegated.encodeCalls([payment(newAddress(), 1)]);
  const drain = await delegated.encodeCalls([payment(newAddress(), 900_000)]);
  const operation: UserOperation = { ...gas, sender: owner.address, nonce: await delegated.getNonce(), callData, signature: "0x" };
  const wanted = await delegated.signUserOperation(operation);
  const client = await whileJudged(t, () => Object.assign(operation, { callData: drain }));
  const account = guardSmartAccount(delegated, { client });
  assert.equal(await account.signUserOperation(operation), wanted);
  await assert.rejects(account.signUserOperation({ ...operation, sender: newAddress() }), /sender is not this account/);
});
