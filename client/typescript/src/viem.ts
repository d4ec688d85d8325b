import {
  type AuthorizationRequest,
  getTransactionType,
  keccak256,
  type LocalAccount,
  parseTransaction,
  serializeTransaction,
  type TransactionSerializable,
} from "viem";
import { Client } from "./client.js";
import { requireHash } from "./match.js";
import { chainOf, type GuardOptions } from "./options.js";
import { guardSignatures } from "./viem-signatures.js";

export type { GuardOptions };

/**
 * Returns an account that signs only what clearwatch authorises, and otherwise throws.
 * It has no `sign`, because nobody can tell what a bare hash allows, and no way back to the account that it wraps.
 */
export function guard(account: LocalAccount, { client = new Client(), chainId }: GuardOptions = {}): LocalAccount<"clearwatch"> {
  if (account.type !== "local") {
    throw new TypeError("clearwatch: guard takes a local account; for a smart account, use guardSmartAccount");
  }
  const from = account.address;

  // Each member is named here, so that none of the account's other ways to sign can come along.
  const guarded: LocalAccount<"clearwatch"> = {
    type: "local",
    source: "clearwatch",
    address: from,
    publicKey: account.publicKey,
    nonceManager: account.nonceManager,
    ...guardSignatures(account, client, chainId),

    async signTransaction(given, options) {
      const transaction = copyTransaction(given);
      const rawTx = serializeTransaction(signedPartOf(transaction));
      // A serializer chooses the bytes that get signed, so the key never gets the caller's. It only shows what the caller meant.
      const serialize = options?.serializer ?? serializeTransaction;
      const meant = await serialize(signedPartOf(given));
      if (meant !== rawTx) {
        throw new TypeError("clearwatch: only Ethereum's transaction types 0 to 4 can be judged, and this is none of them");
      }
      const verdict = await client.authorise({ chainId: chainOf(transaction.chainId, chainId), from, rawTx });
      const signed = await account.signTransaction(transaction);
      // A remote account may fill in or change fields.
      requireHash(verdict, "signingHash", keccak256(serializeTransaction(signedPartOf(parseTransaction(signed)))));
      return signed;
    },
  };

  const signAuthorization = account.signAuthorization?.bind(account);
  if (signAuthorization !== undefined) {
    guarded.signAuthorization = async (given: AuthorizationRequest) => {
      const authorization = { address: given.contractAddress ?? given.address, chainId: given.chainId, nonce: given.nonce };
      await client.authorise({ chainId: chainOf(authorization.chainId, chainId), from, authorization });
      return signAuthorization(authorization);
    };
  }
  return guarded;
}

const transactionFields = [
  "accessList",
  "authorizationList",
  "blobVersionedHashes",
  "chainId",
  "data",
  "gas",
  "gasPrice",
  "maxFeePerBlobGas",
  "maxFeePerGas",
  "maxPriorityFeePerGas",
  "nonce",
  "sidecars",
  "to",
  "type",
  "value",
] as const;

/** Copies what gets serialized, so that the caller cannot change it between the verdict and the signature. */
function copyTransaction(given: TransactionSerializable): TransactionSerializable {
  const fields = transactionFields.map((name) => [name, given[name]]);
  const copy = structuredClone(Object.fromEntries(fields));
  // The type is settled here, so that the account cannot infer another.
  return { ...copy, type: getTransactionType(copy) };
}

/** Leaves out what a signature does not cover. viem takes any transaction with `sidecars` for a blob's, even if that is false. */
function signedPartOf(transaction: TransactionSerializable): TransactionSerializable {
  const sidecars = transaction.sidecars === undefined && transaction.blobs === undefined ? undefined : false;
  return { ...transaction, r: undefined, s: undefined, v: undefined, yParity: undefined, sidecars } as TransactionSerializable;
}
