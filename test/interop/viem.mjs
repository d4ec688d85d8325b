// Lends viem and ethers to the Go tests. Each line of input is [function, ...arguments], and gets one line of output.
// A string such as "12n" is a bigint.
import { createInterface } from "node:readline";
import { TypedDataEncoder } from "ethers";
import { hashMessage, hashTypedData, serializeTransaction } from "viem";
import { signTransaction, signAuthorization } from "viem/accounts";
import { hashAuthorization } from "viem/utils";

// ethers takes no primary type, and its callers leave out the domain's type.
function hashAsEthers({ domain, types: { EIP712Domain, ...types }, message }) {
  return TypedDataEncoder.hash(domain, types, message);
}

const functions = { hashAsEthers, hashAuthorization, hashMessage, hashTypedData, serializeTransaction, signAuthorization, signTransaction };
const read = (_, value) => (typeof value === "string" && /^\d+n$/.test(value) ? BigInt(value.slice(0, -1)) : value);
const write = (_, value) => (typeof value === "bigint" ? `${value}n` : value);

for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...args] = JSON.parse(line, read);
  try {
    console.log(JSON.stringify({ result: await functions[name](...args) }, write));
  } catch (error) {
    console.log(JSON.stringify({ error: error.message }));
  }
}
