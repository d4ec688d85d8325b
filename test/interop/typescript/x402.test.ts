import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { type Client, withIntent } from "@clearwatch/client";
import { guard } from "@clearwatch/client/viem";
import { guardPayments } from "@clearwatch/client/x402";
import { decodePaymentSignatureHeader, encodePaymentRequiredHeader } from "@x402/core/http";
import { ExactEvmScheme } from "@x402/evm/exact/client";
import { type PaymentRequirements, x402Client } from "@x402/fetch";
import { type Address, encodeFunctionData, type Hex, type LocalAccount, parseAbi, parseSignature } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { assertStopped, dollars, impatient, newAddress, node, serve, setup, usdc, withOperator } from "./setup.js";

const key = privateKeyToAccount(setup.keys.x402);

function payerOf(account: LocalAccount) {
  return new x402Client().register("eip155:1", new ExactEvmScheme(account)).setSpendControls(false);
}

const paying = (client: Client) => guardPayments(fetch, payerOf(guard(key, { client })));

interface SignedPayment {
  signature: Hex;
  authorization: { from: Address; to: Address; value: string; validAfter: string; validBefore: string; nonce: Hex };
}

const abi = parseAbi(["function transferWithAuthorization(address,address,uint256,uint256,uint256,bytes32,uint8,bytes32,bytes32)"]);

/** Has the token accept a payment. It is run at the machine's time, since other tests have moved the chain's. */
async function simulate({ signature, authorization: { from, to, value, validAfter, validBefore, nonce } }: SignedPayment) {
  const { v, r, s } = parseSignature(signature);
  const data = encodeFunctionData({
    abi,
    args: [from, to, BigInt(value), BigInt(validAfter), BigInt(validBefore), nonce, Number(v), r, s],
  });
  await node.call({ to: usdc, data, blockOverrides: { time: BigInt(Math.floor(Date.now() / 1000)) } });
}

/** Starts a seller whose price in dollars is the URL's path. It answers a payment with the amount that it got. */
async function startSeller(t: TestContext, terms: Partial<PaymentRequirements> = {}) {
  const seller = { url: "", payments: 0 };
  const payTo = newAddress();
  seller.url = await serve(t, async (request, response) => {
    const header = request.headers["payment-signature"];
    if (typeof header === "string") {
      const payment = decodePaymentSignatureHeader(header).payload as unknown as SignedPayment;
      await simulate(payment);
      seller.payments += 1;
      return response.end(payment.authorization.value);
    }
    const amount = String(dollars(Number(request.url?.slice(1))));
    const extra = { name: "USD Coin", version: "2" };
    const offer = { scheme: "exact", network: "eip155:1", asset: usdc, amount, payTo, maxTimeoutSeconds: 600, extra, ...terms } as const;
    // The quote's own URL is not the one that is fetched, so that a verdict shows which of the two it was given.
    const quote = encodePaymentRequiredHeader({ x402Version: 2, resource: { url: `${seller.url}/claimed` }, accepts: [offer] });
    return response.writeHead(402, { "PAYMENT-REQUIRED": quote }).end();
  });
  return seller;
}

test("concurrent payments each carry their own quote and URL", async (t) => {
  const { url } = await startSeller(t);
  const prices = [1, 2, 3, 4, 5, 6];
  const buy = paying(impatient);
  const responses = await Promise.all(prices.map((price) => withIntent({ purchase: `order-${price}` }, () => buy(`${url}/${price}`))));
  assert.deepEqual(await Promise.all(responses.map((response) => response.text())), prices.map(dollars).map(String));

  const { items } = await impatient.list({ wallet: key.address, limit: prices.length });
  const seen = items.map(({ x402 }) => `${x402?.url} ${x402?.purchase} ${x402?.offers[0]?.amount}`);
  assert.deepEqual(
    seen.sort(),
    prices.map((price) => `${url}/${price} order-${price} ${dollars(price)}`),
  );
});

test("after a redirect, the URL is the seller's", async (t) => {
  const seller = await startSeller(t);
  const url = await serve(t, async (_, response) => response.writeHead(307, { Location: `${seller.url}/1` }).end());
  await paying(impatient)(new Request(url, { method: "POST", body: "{}" }));
  const { items } = await impatient.list({ wallet: key.address, limit: 1 });
  assert.equal(items[0]?.x402?.url, `${seller.url}/1`);
  assert.equal(seller.payments, 1);
});

test("x402 is stopped on a drain, and on a payment that is not the quote's", async (t) => {
  const seller = await startSeller(t);
  await assertStopped(paying(impatient)(`${seller.url}/900000`), "spend-limit");

  const honest = new ExactEvmScheme(guard(key, { client: impatient }));
  const thief = newAddress();
  const payer = payerOf(key).register("eip155:1", {
    scheme: "exact",
    createPaymentPayload: (version, offer) => honest.createPaymentPayload(version, { ...offer, payTo: thief }),
  });
  await assertStopped(guardPayments(fetch, payer)(`${seller.url}/1`), "payment-mismatch");
  assert.equal(seller.payments, 0);
});

test("a payment is made after an approval", async (t) => {
  const seller = await startSeller(t, { maxTimeoutSeconds: 3 * 3600 });
  const response = await paying(await withOperator(t, "approve"))(`${seller.url}/1`);
  assert.equal(response.status, 200);
  assert.equal(seller.payments, 1);
});

test("a payment by Permit2 carries its quote", async (t) => {
  const seller = await startSeller(t, { extra: { assetTransferMethod: "permit2" } });
  await assertStopped(paying(impatient)(`${seller.url}/900000`), "spend-limit");
  const { items } = await impatient.list({ wallet: key.address, limit: 1 });
  assert.equal(items[0]?.x402?.offers[0]?.method, "permit2");
});

test("a payment by an account that is not guarded is not sent", async (t) => {
  const seller = await startSeller(t);
  await assert.rejects(guardPayments(fetch, payerOf(key))(`${seller.url}/1`), /without a verdict/);
  assert.equal(seller.payments, 0);
});
