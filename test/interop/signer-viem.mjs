// An agent's day with viem, given nothing but the signer's URL. It throws at the first thing that goes wrong.
import assert from "node:assert/strict";
import { createWalletClient, defineChain, erc20Abi, http, maxUint256, parseAbi, parseEther, publicActions, verifyMessage, verifyTypedData } from "viem";

const [url, friend, stranger, wrapped] = process.argv.slice(2);
const chain = defineChain({ id: 1337, name: "local", nativeCurrency: { name: "Ether", symbol: "ETH", decimals: 18 }, rpcUrls: { default: { http: [url] } } });
const transport = http(url, { timeout: 120_000 });
const [account] = await createWalletClient({ chain, transport }).requestAddresses();
const client = createWalletClient({ account, chain, transport, pollingInterval: 50 }).extend(publicActions);
const mined = async (hash) => assert.equal((await client.waitForTransactionReceipt({ hash, checkReplacement: false })).status, "success");
const pay = { to: friend, value: parseEther("1") };
const weth = { address: wrapped, to: wrapped, abi: [...erc20Abi, ...parseAbi(["function deposit() payable", "function withdraw(uint256)"])] };

await Promise.all([client.sendTransaction(pay).then(mined), client.sendTransaction(pay).then(mined)]);
await mined(await client.sendRawTransaction({ serializedTransaction: await client.signTransaction(pay) }));

assert.equal((await client.getCapabilities({ chainId: chain.id })).atomic.status, "unsupported");
const calls = [{ ...weth, functionName: "deposit", value: 5n }, { ...weth, functionName: "withdraw", args: [2n] }];
const batch = await client.waitForCallsStatus(await client.sendCalls({ calls }));
assert.deepEqual([batch.status, batch.receipts.length], ["success", 2]);
await assert.rejects(client.sendCalls({ calls, forceAtomic: true }), (error) => error.cause.name === "AtomicityNotSupportedError");

const message = "Good morning";
assert(await verifyMessage({ address: account, message, signature: await client.signMessage({ message }) }));
const vote = { domain: { name: "ballot", chainId: 1337 }, types: { Vote: [{ name: "choice", type: "uint8" }] }, primaryType: "Vote", message: { choice: 2 } };
assert(await verifyTypedData({ ...vote, address: account, signature: await client.signTypedData(vote) }));

// The node's own errors come through, although viem tries another method after some of them.
await assert.rejects(client.writeContract({ ...weth, functionName: "withdraw", args: [4n] }), /underflow or overflow/);
await assert.rejects(client.sendTransaction({ ...pay, type: "eip2930", maxFeePerGas: 1n }), /type 1 cannot have/);

const isStop = (error) => error.walk((cause) => cause.code === -32003) && /verdict \S+ is reject/.test(error.details);
await assert.rejects(client.writeContract({ ...weth, functionName: "approve", args: [stranger, maxUint256] }), isStop);
const fields = [["owner", "address"], ["spender", "address"], ["value", "uint256"], ["nonce", "uint256"], ["deadline", "uint256"]];
await assert.rejects(client.signTypedData({
  domain: { name: "Wrapped", version: "1", chainId: 1337, verifyingContract: wrapped },
  types: { Permit: fields.map(([name, type]) => ({ name, type })) },
  primaryType: "Permit",
  message: { owner: account, spender: stranger, value: maxUint256, nonce: 0n, deadline: maxUint256 },
}), isStop);
