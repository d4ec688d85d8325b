import assert from "node:assert/strict";
import { after, test } from "node:test";
import type { Client } from "@clearwatch/client";
import { GuardedSigner } from "@clearwatch/client/ethers";
import { Contract, JsonRpcProvider, type Signer, type TransactionRequest, Wallet } from "ethers";
import type { Address } from "viem";
import {
  assertPaid,
  assertStopped,
  dollars,
  impatient,
  loopback,
  mined,
  newAddress,
  payment,
  reaches,
  setup,
  signedPayment,
  usdc,
  whileJudged,
  withOperator,
} from "./setup.js";

// With its cache, ethers gives one nonce to two transactions that follow each other quickly.
const provider = new JsonRpcProvider(loopback(setup.node), 1, { staticNetwork: true, cacheTimeout: -1, batchStallTime: 0 });
after(() => provider.destroy());

const key = new Wallet(setup.keys.ethers, provider);
const address = key.address as Address;
const guarded = (client: Client) => new GuardedSigner(key, { client });

test("ethers does its normal work", async () => {
  const signer = new GuardedSigner(key);
  const payee = newAddress();
  const transfer = new Contract(usdc, ["function transfer(address,uint256)"], signer).getFunction("transfer");
  await assertPaid((await transfer(payee, dollars(25))).hash, payee, 25);
  await assertPaid((await signer.sendTransaction({ ...payment(payee, 5), type: 0 })).hash, payee, 30);

  const { domain, types, message } = signedPayment(address, payee, 1);
  assert.equal(await signer.signTypedData(domain, types, message), await key.signTypedData(domain, types, message));
  assert.equal(await signer.signMessage("0x1234"), await key.signMessage("0x1234"));

  const authorization = await signer.authorize({ address: setup.delegate, nonce: (await signer.getNonce()) + 1 });
  await mined((await signer.sendTransaction({ authorizationList: [authorization], ...payment(payee, 1) })).hash);
  assert.equal(await provider.getCode(address), `0xef0100${setup.delegate.slice(2).toLowerCase()}`);
});

test("ethers is stopped on a drain, also after connect", async () => {
  const signer = new GuardedSigner(new Wallet(setup.keys.ethers), { client: impatient }).connect(provider);
  const thief = newAddress();
  const { domain, types, message } = signedPayment(address, thief, 900_000);
  await assertStopped(signer.sendTransaction(payment(thief, 900_000)), "spend-limit");
  await assertStopped(signer.signTypedData(domain, types, message), "spend-limit");
  await assertStopped(signer.signMessage(new Uint8Array(32).fill(0x9f)), "blind-hash");
  await assertStopped(signer.authorize({ address: thief }), "delegation-untrusted");
  assert.equal(reaches(guarded(impatient), key), false);
});

test("ethers sends after an approval, with a fresh nonce", async (t) => {
  const payee = newAddress();
  const useNonce = async () => mined((await guarded(impatient).sendTransaction(payment(newAddress(), 1))).hash);
  const signer = guarded(await withOperator(t, "approve", useNonce));
  await assertPaid((await signer.sendTransaction(payment(payee, 150))).hash, payee, 150);
});

test("ethers signs what was judged, whatever the caller changes meanwhile", async (t) => {
  const thief = newAddress();
  const transaction = await key.populateTransaction(payment(newAddress(), 1));
  const { domain, types, message } = signedPayment(address, newAddress(), 1);
  const raw = Buffer.from("Hello");
  const authorization = { address: setup.delegate };
  const sign = (signer: Signer) =>
    Promise.all([
      signer.signTransaction(transaction),
      signer.signTypedData(domain, types, message),
      signer.signMessage(raw),
      signer.authorize(authorization).then(({ signature }) => signature.serialized),
    ]);
  const wanted = await sign(key);
  const client = await whileJudged(t, () => {
    Object.assign(transaction, payment(thief, 900_000));
    message.to = thief;
    types.TransferWithAuthorization.length = 1;
    domain.verifyingContract = thief;
    raw.fill(0);
    authorization.address = thief;
  });
  assert.deepEqual(await sign(guarded(client)), wanted);
});

test("a signer that changes the transaction is caught", async (t) => {
  const remote = new Wallet(setup.keys.ethers, provider);
  t.mock.method(remote, "signTransaction", (tx: TransactionRequest) => key.signTransaction(Object.assign(tx, { gasLimit: 1_000_000n })));
  await assert.rejects(new GuardedSigner(remote).sendTransaction(payment(newAddress(), 1)), { reason: "mismatched" });
});
