// Lends viem and ethers to the Go tests. Each line of input is [function, ...arguments], and gets one line of output.
// A string such as "12n" is a bigint.
import { createInterface } from "node:readline";
import { getAddress, hexlify, toBeHex, TypedDataEncoder } from "ethers";
import { hashMessage, hashTypedData, serializeTransaction } from "viem";
import { signTransaction, signAuthorization } from "viem/accounts";
import { hashAuthorization } from "viem/utils";

// ethers takes no primary type, and its callers leave out the domain's type.
function hashAsEthers({ domain, types: { EIP712Domain, ...types }, message }) {
  return TypedDataEncoder.hash(domain, types, message);
}

// Anyone can register an ENS name with a dot in it, and nobody can register one without.
async function resolveName(name) {
  if (!name.includes(".")) throw new Error("unconfigured ENS name");
  return "0x000000000000000000000000000000000000e115";
}

// These are the steps of Wallet.signTypedData.
async function readAsEthersWallet(givenDomain, types, message) {
  const { domain, value } = await TypedDataEncoder.resolveNames(givenDomain, types, message, resolveName);
  return {
    hash: TypedDataEncoder.hash(domain, types, value),
    separator: TypedDataEncoder.hashDomain(domain),
    chainId: domain.chainId == null ? undefined : toBeHex(domain.chainId, 32),
    verifyingContract: domain.verifyingContract == null ? undefined : getAddress(domain.verifyingContract),
    salt: domain.salt == null ? undefined : hexlify(domain.salt),
  };
}

// Returns what each library signs for the JSON text of typed data, and leaves out those that refuse it.
async function readEveryWay(text) {
  const { domain, types, primaryType, message } = JSON.parse(text);
  const { EIP712Domain, ...messageTypes } = types;
  const ways = {
    viem: () => ({ hash: hashTypedData({ domain, types, primaryType, message }) }),
    ethers: () => readAsEthersWallet(domain, messageTypes, message),
    "ethers with all types": () => readAsEthersWallet(domain, types, message),
  };
  const readings = {};
  for (const [name, read] of Object.entries(ways)) {
    try {
      readings[name] = await read();
    } catch {
      // A library that refuses signs nothing.
    }
  }
  return readings;
}

const functions = {
  hashAsEthers, hashAuthorization, hashMessage, hashTypedData, readEveryWay, serializeTransaction, signAuthorization, signTransaction,
};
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
