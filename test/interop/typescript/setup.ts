// What typescript_test.go has set up, and the helpers that the tests share.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { TestContext } from "node:test";
import { Client, findStop, type Verdict } from "@clearwatch/client";
import { type Address, createPublicClient, defineChain, encodeFunctionData, erc20Abi, type Hex, http, parseUnits } from "viem";
import { generatePrivateKey, privateKeyToAddress } from "viem/accounts";

interface Daemon {
  url: string;
  did: string;
  token: string;
}

interface Setup {
  node: string;
  operatorToken: string;
  foreign: Daemon;
  usdc: Address;
  /** A trusted EIP-7702 delegate. */
  delegate: Address;
  /** Guarded wallets. Each may pay 100 USDC in one request. */
  keys: Record<"client" | "viem" | "ethers" | "x402" | "delegated", Hex>;
  safe: { address: Address; owner: Hex };
  smartAccounts: { version: "0.6" | "0.7" | "0.8"; entryPoint: Address; factory: Address; address: Address; owner: Hex }[];
}

export const setup: Setup = JSON.parse(process.env.SETUP ?? "");
export const { usdc } = setup;

export function loopback(url: string | undefined): string {
  assert.equal(new URL(url ?? "").hostname, "127.0.0.1", "a test may dial only loopback");
  return url ?? "";
}

const anyFetch = globalThis.fetch;
globalThis.fetch = (input, init) => {
  loopback(input instanceof Request ? input.url : String(input));
  return anyFetch(input, init);
};

export const daemon: Daemon = {
  url: loopback(process.env.CLEARWATCH_URL),
  did: process.env.CLEARWATCH_DID ?? "",
  token: process.env.CLEARWATCH_TOKEN ?? "",
};

export const chain = defineChain({
  id: 1,
  name: "anvil",
  nativeCurrency: { name: "Ether", symbol: "ETH", decimals: 18 },
  rpcUrls: { default: { http: [loopback(setup.node)] } },
});

export const node = createPublicClient({ chain, transport: http(), pollingInterval: 10, cacheTime: 0 });

/** A client that gives up on a review at once. */
export const impatient = new Client({ waitMs: 0 });

export const dollars = (amount: number) => parseUnits(String(amount), 6);
export const newAddress = () => privateKeyToAddress(generatePrivateKey());

export function payment(to: Address, amount: number) {
  return { to: usdc, data: encodeFunctionData({ abi: erc20Abi, functionName: "transfer", args: [to, dollars(amount)] }) };
}

/** Returns typed data that pays USDC by EIP-3009. */
export function signedPayment(from: Address, to: Address, amount: number) {
  const fields = { from: "address", to: "address", value: "uint256", validAfter: "uint256", validBefore: "uint256", nonce: "bytes32" };
  const validBefore = BigInt(Math.floor(Date.now() / 1000) + 600);
  return {
    domain: { name: "USD Coin", version: "2", chainId: 1, verifyingContract: usdc },
    types: { TransferWithAuthorization: Object.entries(fields).map(([name, type]) => ({ name, type })) },
    primaryType: "TransferWithAuthorization" as const,
    message: { from, to, value: dollars(amount), validAfter: 0n, validBefore, nonce: generatePrivateKey() },
  };
}

/** Waits for a transaction, and then requires the payee to hold the amount. */
export async function assertPaid(hash: string, payee: Address, amount: number) {
  await mined(hash);
  assert.equal(await node.readContract({ address: usdc, abi: erc20Abi, functionName: "balanceOf", args: [payee] }), dollars(amount));
}

export async function mined(hash: string) {
  for (;;) {
    const receipt = await node.request({ method: "eth_getTransactionReceipt", params: [hash as Hex] });
    if (receipt !== null) {
      assert.equal(receipt.status, "0x1");
      return;
    }
  }
}

/** Requires a stop with a finding, and returns its verdict. */
export async function assertStopped(action: Promise<unknown>, code: string): Promise<Verdict> {
  const error = await action.then(
    () => assert.fail(`it was not stopped for ${code}`),
    (thrown) => thrown,
  );
  const verdict = findStop(error)?.verdict ?? assert.fail(error);
  assert.ok(
    verdict.findings.some((finding) => finding.code === code),
    error.message,
  );
  assert.ok(verdict.nextStep && error.message.includes(verdict.nextStep), error.message);
  return verdict;
}

/** Serves on loopback until the test ends, and returns the URL. */
export async function serve(t: TestContext, handle: (request: IncomingMessage, response: ServerResponse) => Promise<unknown>) {
  const server = createServer(handle).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export async function ask(target: Daemon, path: string, body?: string): Promise<string> {
  const headers = { Authorization: `Bearer ${target.token}` };
  const response = await fetch(target.url + path, body ? { method: "POST", headers, body } : { headers });
  return response.text();
}

/** Returns a client whose calls are answered by a function, which stands between it and the daemon. */
export async function relayed(t: TestContext, answer: (path: string, body: string) => Promise<string>): Promise<Client> {
  const url = await serve(t, async (request, response) => response.end(await answer(request.url ?? "", await text(request))));
  return new Client({ url });
}

export async function decide(id: string, decision: "approve" | "deny") {
  await ask({ ...daemon, token: setup.operatorToken }, `/v1/verdicts/${id}/${decision}`, "{}");
}

/** Returns a client whose operator decides a review once the client waits for it. `meanwhile` runs before the decision. */
export function withOperator(t: TestContext, decision: "approve" | "deny", meanwhile?: () => Promise<unknown>): Promise<Client> {
  let waits = 0;
  t.after(() => assert.equal(waits, 1, "there must be one review"));
  return relayed(t, async (path, body) => {
    const answer = ask(daemon, path, body);
    const id = /verdicts\/(.+)\?wait/.exec(path)?.[1];
    if (id !== undefined) {
      waits += 1;
      await meanwhile?.();
      await decide(id, waits === 1 ? decision : "deny");
    }
    return answer;
  });
}

/** Returns a client that calls a function while a request is being judged. */
export function whileJudged(t: TestContext, change: () => void): Promise<Client> {
  return relayed(t, (path, body) => {
    change();
    return ask(daemon, path, body);
  });
}

/** Reports whether a value can be reached from an object, through properties that are its own. */
export function reaches(from: unknown, target: unknown, seen = new Set<unknown>()): boolean {
  if (from === target) {
    return true;
  }
  if (typeof from !== "object" || from === null || seen.has(from)) {
    return false;
  }
  seen.add(from);
  return Object.values(from).some((value) => reaches(value, target, seen));
}
