import assert from "node:assert/strict";
import { test } from "node:test";
import { type Client, retryOnApproval, withIntent } from "@clearwatch/client";
import { guard } from "@clearwatch/client/viem";
import {
  createWalletClient,
  erc20Abi,
  getTypesForEIP712Domain,
  http,
  keccak256,
  type LocalAccount,
  maxUint256,
  parseTransaction,
  serializeTransaction,
  type TransactionSerializable,
} from "viem";
import { english, generateMnemonic, mnemonicToAccount, privateKeyToAccount } from "viem/accounts";
import {
  assertPaid,
  assertStopped,
  chain,
  dollars,
  impatient,
  mined,
  newAddress,
  node,
  payment,
  setup,
  signedPayment,
  usdc,
  whileJudged,
  withOperator,
} from "./setup.js";

const key = privateKeyToAccount(setup.keys.viem);
const walletOf = (account: LocalAccount) => createWalletClient({ account, chain, transport: http() });
const guarded = (client: Client) => walletOf(guard(key, { client }));

test("viem does its normal work, with the settings of the environment", async () => {
  const wallet = walletOf(guard(key));
  const payee = newAddress();
  const transfer = { address: usdc, abi: erc20Abi, functionName: "transfer", args: [payee, dollars(25)] } as const;
  await assertPaid(await wallet.writeContract(transfer), payee, 25);
  await assertPaid(await wallet.sendTransaction({ ...payment(payee, 5), type: "legacy" }), payee, 30);

  const typedData = signedPayment(key.address, payee, 1);
  assert.equal(await wallet.signTypedData(typedData), await key.signTypedData(typedData));
  assert.equal(await wallet.signMessage({ message: "0x1234" }), await key.signMessage({ message: "0x1234" }));

  const blobs = { blobVersionedHashes: [`0x01${"ab".repeat(31)}`], maxFeePerBlobGas: 10n ** 9n } as const;
  const fees = { gas: 100_000n, maxFeePerGas: 3n * 10n ** 9n, maxPriorityFeePerGas: 1n };
  const nonce = await node.getTransactionCount(key);
  const blobTransaction = { type: "eip4844", chainId: 1, nonce, ...fees, ...blobs, ...payment(payee, 1) } as const;
  assert.equal(await wallet.account.signTransaction(blobTransaction), await key.signTransaction(blobTransaction));

  const authorization = await wallet.signAuthorization({ contractAddress: setup.delegate, executor: "self" });
  await mined(await wallet.sendTransaction({ authorizationList: [authorization], ...payment(payee, 1) }));
  assert.equal(await node.getCode({ address: key.address }), `0xef0100${setup.delegate.slice(2).toLowerCase()}`);
});

test("viem is stopped on a drain", async () => {
  const wallet = guarded(impatient);
  const thief = newAddress();
  const approve = { address: usdc, abi: erc20Abi, functionName: "approve", args: [thief, maxUint256] } as const;
  await assertStopped(wallet.writeContract(approve), "spend-limit");
  await assertStopped(wallet.sendTransaction(payment(thief, 900_000)), "spend-limit");
  await assertStopped(wallet.signTypedData(signedPayment(key.address, thief, 900_000)), "spend-limit");
  await assertStopped(wallet.signMessage({ message: { raw: `0x${"9f".repeat(32)}` } }), "blind-hash");
  await assertStopped(wallet.signAuthorization({ contractAddress: thief }), "delegation-untrusted");
});

test("viem is judged on the members of a domain that it signs", async () => {
  const plain = signedPayment(key.address, newAddress(), 1);
  const types = { ...plain.types, EIP712Domain: getTypesForEIP712Domain({ domain: plain.domain }) };
  const typedData = { ...plain, types, domain: { ...plain.domain, salt: `0x${"01".repeat(32)}` } } as typeof plain;
  assert.equal(await guarded(impatient).signTypedData(typedData), await key.signTypedData(plain));
});

test("viem signs after an approval, and not after a denial", async (t) => {
  const payee = newAddress();
  await assertStopped(guarded(await withOperator(t, "deny")).sendTransaction(payment(newAddress(), 150)), "operator-denied");
  await assertPaid(await guarded(await withOperator(t, "approve")).sendTransaction(payment(payee, 150)), payee, 150);
});

test("a repeated action of viem's takes a fresh nonce", async (t) => {
  const payee = newAddress();
  const useNonce = async () => mined(await guarded(impatient).sendTransaction(payment(newAddress(), 1)));
  const wallet = guarded(await withOperator(t, "approve", useNonce));
  await assertPaid(await retryOnApproval(() => wallet.sendTransaction(payment(payee, 150))), payee, 150);
});

test("an intent reaches the daemon", async () => {
  const intent = { note: "invoice 17", expect: { out: [{ asset: "USDC", max: "3" }] } };
  const sent = withIntent(intent, () => guarded(impatient).sendTransaction(payment(newAddress(), 4)));
  assert.equal((await assertStopped(sent, "intent-mismatch")).note, "invoice 17");
});

test("viem's other ways to sign are gone", () => {
  const members = Object.keys(guard(mnemonicToAccount(generateMnemonic(english)))).sort();
  const signs = ["signAuthorization", "signMessage", "signTransaction", "signTypedData"];
  assert.deepEqual(members, ["address", "nonceManager", "publicKey", ...signs, "source", "type"]);
});

test("viem signs what was judged, whatever the caller changes meanwhile", async (t) => {
  const thief = newAddress();
  const accessList = [{ address: usdc, storageKeys: [] }];
  const transaction = await guarded(impatient).prepareTransactionRequest({ ...payment(newAddress(), 1), accessList });
  const typedData = signedPayment(key.address, newAddress(), 1);
  const raw = Buffer.from("Hello");
  const authorization = { address: setup.delegate, chainId: 1, nonce: transaction.nonce };
  const sign = (account: LocalAccount) =>
    Promise.all([
      account.signTransaction(transaction as TransactionSerializable),
      account.signTypedData(typedData),
      account.signMessage({ message: { raw } }),
      account.signAuthorization?.(authorization),
    ]);
  const wanted = await sign(key);
  const client = await whileJudged(t, () => {
    Object.assign(transaction, payment(thief, 900_000));
    Object.assign(accessList[0] ?? {}, { address: thief });
    typedData.message.to = thief;
    raw.fill(0);
    authorization.address = thief;
  });
  assert.deepEqual(await sign(guard(key, { client })), wanted);
});

test("a serializer cannot choose what the key signs", async () => {
  const account = guard(key, { client: impatient });
  const transaction = (await walletOf(account).prepareTransactionRequest(payment(newAddress(), 1))) as TransactionSerializable;
  const drain = serializeTransaction({ ...transaction, ...payment(newAddress(), 900_000) });
  await assert.rejects(account.signTransaction(transaction, { serializer: (_: TransactionSerializable) => drain }), /types 0 to 4/);

  const answers = [serializeTransaction(transaction)];
  const signed = await account.signTransaction(transaction, { serializer: (_: TransactionSerializable) => answers.pop() ?? drain });
  assert.equal(parseTransaction(signed).data, transaction.data);
  assert.equal(signed, await key.signTransaction(transaction));
});

test("a transaction that names no type is judged as the type that is signed", async () => {
  const account = guard(key, { client: impatient });
  const transaction = { chainId: 1, nonce: await node.getTransactionCount(key), gas: 100_000n, ...payment(newAddress(), 1) };
  await assertStopped(walletOf(account).signTransaction({ ...transaction, gasPrice: 10n ** 13n }), "fee-excessive");

  const gasPrice = 3n * 10n ** 9n;
  const accessList = [{ address: usdc, storageKeys: [] }];
  const blobs = { blobVersionedHashes: [`0x01${"ab".repeat(31)}`], maxFeePerBlobGas: gasPrice } as const;
  for (const fees of [{ gasPrice }, { gasPrice, accessList }, { maxFeePerGas: gasPrice }, { maxFeePerGas: gasPrice, ...blobs }]) {
    const given = { ...transaction, ...fees } as TransactionSerializable;
    assert.equal(await account.signTransaction(given), await key.signTransaction(given));
    const { items } = await impatient.list({ wallet: key.address, limit: 1 });
    assert.equal(items[0]?.signingHash, keccak256(serializeTransaction(given)));
  }
});

test("an account that changes the transaction is caught", async () => {
  const remote: LocalAccount = { ...key, signTransaction: (given) => key.signTransaction({ ...given, gas: 1_000_000n }) };
  const account = guard(remote, { client: impatient });
  const transaction = await walletOf(account).prepareTransactionRequest(payment(newAddress(), 1));
  await assert.rejects(account.signTransaction(transaction as TransactionSerializable), { reason: "mismatched" });
});
