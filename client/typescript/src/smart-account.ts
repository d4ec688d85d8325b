import { createClient, custom, isAddressEqual } from "viem";
import { getUserOperationHash, type SmartAccount, type SmartAccountImplementation, type UserOperation } from "viem/account-abstraction";
import { Client } from "./client.js";
import { requireHash } from "./match.js";
import type { GuardOptions } from "./options.js";
import { guard } from "./viem.js";
import { guardSignatures } from "./viem-signatures.js";

export type { GuardOptions };

/** A smart account with the same EntryPoint, but without the members that its kind adds, such as `owner`. */
export type GuardedSmartAccount<Account extends SmartAccount> = SmartAccount<
  SmartAccountImplementation<Account["entryPoint"]["abi"], Account["entryPoint"]["version"]>
>;

/**
 * Returns a smart account, of viem's or permissionless's, that signs only what clearwatch authorises, and otherwise throws.
 *
 * Give the account an owner that is not guarded itself. An owner often sees only the operation's hash, which cannot be judged.
 */
export function guardSmartAccount<Account extends SmartAccount>(
  account: Account,
  options: GuardOptions = {},
): GuardedSmartAccount<Account> {
  const { address, authorization, decodeCalls } = account;
  const client = options.client ?? new Client();
  const chainId = options.chainId ?? account.client.chain?.id;
  const entryPoint = { address: account.entryPoint.address, version: account.entryPoint.version };

  // Each member is named here, so that none of the account's other ways to sign can come along.
  const guarded = {
    type: "smart",
    address,
    entryPoint: { ...account.entryPoint },
    // The account's own client may be a wallet client, which holds the owner.
    client: createClient({ chain: account.client.chain, transport: custom(account.client, { retryCount: 0 }) }),
    authorization: authorization && { address: authorization.address, account: guard(authorization.account, { client, chainId }) },
    userOperation: account.userOperation,
    decodeCalls: decodeCalls?.bind(account),
    encodeCalls: account.encodeCalls.bind(account),
    getAddress: account.getAddress.bind(account),
    getFactoryArgs: account.getFactoryArgs.bind(account),
    getNonce: account.getNonce.bind(account),
    getStubSignature: account.getStubSignature.bind(account),
    isDeployed: account.isDeployed.bind(account),
    ...guardSignatures(account, client, chainId),

    async signUserOperation(given: Parameters<SmartAccount["signUserOperation"]>[0]) {
      if (given.sender !== undefined && !isAddressEqual(given.sender, address)) {
        throw new TypeError(`clearwatch: the operation's sender is not this account, ${address}`);
      }
      const operationChain = given.chainId ?? account.client.chain?.id ?? chainId;
      if (operationChain === undefined) {
        throw new TypeError("clearwatch: the smart account's client has no chain, so give chainId to guardSmartAccount");
      }
      const userOperation = copyOperation({ ...given, sender: address }, entryPoint.version);
      const verdict = await client.authorise({ chainId: operationChain, entryPoint, userOperation });
      const hashed = { chainId: operationChain, entryPointAddress: entryPoint.address, entryPointVersion: entryPoint.version };
      requireHash(verdict, "digest", getUserOperationHash({ ...hashed, userOperation }));
      return account.signUserOperation({ ...userOperation, chainId: operationChain });
    },
  };
  return guarded as GuardedSmartAccount<Account>;
}

const commonFields = [
  "sender",
  "nonce",
  "callData",
  "callGasLimit",
  "verificationGasLimit",
  "preVerificationGas",
  "maxFeePerGas",
  "maxPriorityFeePerGas",
] as const;

const fieldsFrom07 = [
  ...commonFields,
  "factory",
  "factoryData",
  "paymaster",
  "paymasterData",
  "paymasterVerificationGasLimit",
  "paymasterPostOpGasLimit",
  "authorization",
] as const;

const fieldsByVersion = {
  "0.6": [...commonFields, "initCode", "paymasterAndData", "authorization"],
  "0.7": fieldsFrom07,
  "0.8": fieldsFrom07,
  "0.9": [...fieldsFrom07, "paymasterSignature"],
} as const;

/**
 * Copies what is hashed, so that the caller cannot change it between the verdict and the signature. Nothing else is passed on,
 * since some accounts let further members change what they sign. Absent fields are kept, since some go by which names there are.
 */
function copyOperation(given: UserOperation, version: keyof typeof fieldsByVersion): UserOperation {
  const fields = fieldsByVersion[version].map((name) => [name, given[name]]);
  return { ...structuredClone(Object.fromEntries(fields)), signature: "0x" };
}
