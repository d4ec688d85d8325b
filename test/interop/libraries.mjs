// Prints what ethers and viem make of some requests, each with the hash that the library itself would sign.
// The arguments are a node's URL, a key, and an address to pay.
import { Interface, JsonRpcProvider, Transaction, TypedDataEncoder, Wallet, hashMessage } from "ethers";
import { createWalletClient, custom, hashTypedData, http, keccak256, parseTransaction, serializeTransaction } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { mainnet } from "viem/chains";

const [url, key, to] = process.argv.slice(2);
const value = 12345678901234567891n;
const cases = {};

// Programs write a bigint as a string or, as Python does, as a plain number.
const asStrings = (input) => JSON.stringify(input, (_, item) => (typeof item === "bigint" ? `${item}` : item));
const asNumbers = (input) =>
  JSON.stringify(input, (_, item) => (typeof item === "bigint" ? `#${item}#` : item)).replace(/"#(\d+)#"/g, "$1");

function add(name, input, expected) {
  cases[name] = { text: asStrings(input), ...expected };
  cases[`${name}, with numbers`] = { text: asNumbers(input), ...expected };
}

const provider = new JsonRpcProvider(url, 1, { staticNetwork: true });
const wallet = new Wallet(key, provider);
for (const type of [0, 1, 2]) {
  const populated = await wallet.populateTransaction({ to, value, type });
  const unsigned = Transaction.from({ ...populated, from: undefined });
  const signed = Transaction.from(await wallet.signTransaction(populated));
  add(`ethers: populateTransaction of type ${type}`, populated, { unsigned: unsigned.unsignedSerialized });
  add(`ethers: an unsigned Transaction of type ${type}`, unsigned, { unsigned: unsigned.unsignedSerialized });
  add(`ethers: a signed Transaction of type ${type}`, signed, { txHash: signed.hash });
  add(`ethers: signTransaction of type ${type}`, signed.serialized, { txHash: signed.hash });
}
const authorizationList = [await wallet.authorize({ address: to })];
const delegating = await wallet.populateTransaction({ to, value, type: 4, authorizationList, gasLimit: 100000 });
const unsignedDelegating = Transaction.from({ ...delegating, from: undefined });
add("ethers: populateTransaction of type 4", delegating, { unsigned: unsignedDelegating.unsignedSerialized });
add("ethers: a Transaction of type 4", unsignedDelegating, { problem: "authorizationList: it is missing" });
provider.destroy();

const account = privateKeyToAccount(key);
const chain = { ...mainnet, rpcUrls: { default: { http: [url] } } };
for (const type of ["legacy", "eip2930", "eip1559"]) {
  const client = createWalletClient({ account, chain, transport: http(url) });
  const prepared = await client.prepareTransactionRequest({ to, value, type, chain });
  const signed = await account.signTransaction(prepared);
  add(`viem: prepareTransactionRequest of ${type}`, prepared, { unsigned: serializeTransaction(prepared) });
  add(`viem: parseTransaction of ${type}`, parseTransaction(signed), { txHash: keccak256(signed) });
}

const domain = { name: "App", chainId: 1, verifyingContract: to };
const types = { Leg: [{ name: "size", type: "uint256" }], Order: [{ name: "legs", type: "Leg[]" }] };
const message = { legs: [{ size: value }] };
const definition = { account, domain, types, primaryType: "Order", message };
const digest = TypedDataEncoder.hash(domain, types, message);
add("ethers: getPayload", TypedDataEncoder.getPayload(domain, types, message), { digest });
add("ethers: the arguments of signTypedData", { domain, types, value: message }, { digest });
add("viem: the parameters of signTypedData", definition, { digest: hashTypedData(definition) });

// A wallet that answers nothing shows what viem would send it.
let sent;
const transport = custom({ request: async (request) => void (sent = request) });
const toWallet = createWalletClient({ account: account.address, chain, transport, dataSuffix: "0xc0ffee" });
await toWallet.signTypedData({ ...definition, account: undefined });
add("viem: eth_signTypedData_v4", sent, { digest });
await toWallet.signMessage({ message: "hello" });
add("viem: personal_sign", sent, { digest: hashMessage("hello") });
const capabilities = { paymasterService: { url: "http://127.0.0.1/paymaster" } };
await toWallet.sendCalls({ calls: [{ to, data: "0xd0e30db0" }], capabilities });
add("viem: wallet_sendCalls", sent, { callData: "0xd0e30db0c0ffee" });

// Safe's Transaction Builder gives ethers what was typed into its form, so ethers says what such a file sends.
const method = new Interface([
  "function f(uint8[2][] grid, (address to, int16 delta, bytes data, string[] tags)[] steps, bytes4, bool flag, string text, (uint256, bool) pair)",
]).fragments[0];
const steps = [[to, -3, "0x0102", ["a,b", ""]], [to, "7", "0x", []]];
const values = { grid: "[[1, 0x02], ['3', \"4\"]]", steps: JSON.stringify(steps), 2: "0xaabbccdd", flag: " True", text: " é ", pair: '["9", false]' };
const entry = { to, value: "0", data: null, contractMethod: JSON.parse(method.format("json")), contractInputsValues: values };
const encoded = new Interface([method]).encodeFunctionData("f", [[[1, 2], [3, 4]], steps, "0xaabbccdd", true, " é ", [9, false]]);
const meta = { createdFromSafeAddress: account.address };
add("a method in a Transaction Builder file", { version: "1.0", chainId: "1", meta, transactions: [entry, entry] }, { callData: encoded });

console.log(JSON.stringify(cases));
