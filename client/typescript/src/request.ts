import * as Bytes from "ox/Bytes";
import type { Address, Expect, Hex } from "./verdict.js";

/** What clearwatch is asked about: one form, and any of the options. */
export type Request = Form & RequestOptions;

export type Form = TransactionForm | BatchForm | UserOperationForm | SignatureForm;

export interface RequestOptions {
  /** Text for the operator. */
  note?: string | undefined;
  expect?: Expect | undefined;
  /** Only look: the verdict authorises and reserves nothing. */
  dryRun?: boolean | undefined;
  /** Promises to sign only a direct answer, and to ask again once the operator has approved. */
  willRetry?: boolean | undefined;
  /** The purchase that `typedData` pays for. */
  x402?: X402 | undefined;
}

export interface X402 {
  /** The URL that answered with the quote. */
  url: string;
  /** The PaymentRequired object of the 402 answer. */
  quote: object;
  purchase?: string | undefined;
}

export interface BatchCall {
  /** Left out to create a contract. */
  to?: Address | undefined;
  value?: bigint | undefined;
  data?: Hex | undefined;
}

/** Its verdict does not cover gas and fees. To cover them, ask about `rawTx`. */
export interface TransactionForm extends BatchCall {
  chainId: number;
  from: Address;
  nonce?: number | undefined;
  gas?: bigint | undefined;
  gasPrice?: bigint | undefined;
  maxFeePerGas?: bigint | undefined;
  maxPriorityFeePerGas?: bigint | undefined;
}

/** An EIP-5792 batch. */
export interface BatchForm {
  chainId: number;
  from: Address;
  calls: readonly BatchCall[];
}

export interface UserOperationForm {
  chainId: number;
  entryPoint: { address: Address; version: "0.6" | "0.7" | "0.8" | "0.9" };
  userOperation: UserOperation;
}

/**
 * The forms whose hash is what the key signs, so `rawTx` is not signed yet.
 * Without `chainId`, the chain is the one that the form names, or else the daemon's only one.
 */
export type SignatureForm = { chainId?: number | undefined; from: Address } & (
  | { rawTx: Hex }
  | { typedData: TypedData }
  | { message: string | { raw: Hex | Uint8Array } }
  | { authorization: Authorization }
);

export interface TypedData {
  types: Record<string, readonly { name: string; type: string }[]>;
  primaryType: string;
  domain: Record<string, unknown>;
  message: Record<string, unknown>;
}

/** An EIP-7702 authorisation. */
export interface Authorization {
  address: Address;
  chainId: number;
  nonce: number;
}

/** An ERC-4337 operation as viem has it. EntryPoint 0.6 takes `initCode` and `paymasterAndData`, and later ones their parts. */
export interface UserOperation {
  sender: Address;
  nonce: bigint;
  callData: Hex;
  callGasLimit: bigint;
  verificationGasLimit: bigint;
  preVerificationGas: bigint;
  maxFeePerGas: bigint;
  maxPriorityFeePerGas: bigint;
  initCode?: Hex | undefined;
  paymasterAndData?: Hex | undefined;
  factory?: Hex | undefined;
  factoryData?: Hex | undefined;
  paymaster?: Address | undefined;
  paymasterData?: Hex | undefined;
  paymasterSignature?: Hex | undefined;
  paymasterVerificationGasLimit?: bigint | undefined;
  paymasterPostOpGasLimit?: bigint | undefined;
  authorization?: (Authorization & { r?: Hex | undefined; s?: Hex | undefined; yParity?: number | undefined }) | undefined;
}

export function bytesOfMessage(message: string | { raw: Hex | Uint8Array }): Uint8Array {
  return typeof message === "string" ? Bytes.fromString(message) : Bytes.from(message.raw);
}

/** Writes a request as the daemon reads it. */
export function encodeRequest(request: Request): string {
  const members: Record<string, unknown> = { ...request };
  if ("message" in request) {
    // The daemon would take text that looks like hex for bytes, so it always gets bytes.
    members.message = bytesOfMessage(request.message);
  }
  if ("entryPoint" in request) {
    members.entryPoint = request.entryPoint.address;
  }
  return JSON.stringify(members, function (this: Record<string, unknown>, name, value) {
    // A Buffer's toJSON has already replaced the value, so the bytes are taken from its holder.
    const original = this[name];
    if (original instanceof Uint8Array) {
      return Bytes.toHex(original);
    }
    return typeof value === "bigint" ? value.toString() : value;
  });
}
