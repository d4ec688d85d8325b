import * as Authorization from "ox/Authorization";
import * as UserOperation from "ox/erc4337/UserOperation";
import * as Hash from "ox/Hash";
import * as Hex from "ox/Hex";
import * as PersonalMessage from "ox/PersonalMessage";
import * as Rlp from "ox/Rlp";
import * as TypedData from "ox/TypedData";
import { VerificationError } from "./errors.js";
import { type BatchCall, bytesOfMessage, type Form, type UserOperationForm } from "./request.js";
import type { Address, Verdict } from "./verdict.js";

/** What a verdict must name to be about one request. */
export interface Identity {
  /** A serialized transaction goes by its signing hash, because its digest leaves out the fees. */
  member: "digest" | "signingHash";
  hash: Hex.Hex;
  /** Undefined if the request leaves the chain to the daemon. */
  chainId: number | undefined;
  /** Undefined for a user operation, whose hash covers its sender. */
  from: Address | undefined;
}

export function identityOf(form: Form): Identity {
  const { chainId } = form;
  if (chainId !== undefined && !Number.isSafeInteger(chainId)) {
    throw new TypeError("clearwatch: chainId must be a number, such as 8453");
  }
  if ("userOperation" in form) {
    return { member: "digest", hash: hashOperation(form), chainId, from: undefined };
  }
  if (form.from === undefined) {
    throw new TypeError("clearwatch: the request needs from, so that its verdict can be held to that account");
  }
  return { member: "rawTx" in form ? "signingHash" : "digest", hash: hashOf(form), chainId, from: form.from };
}

/** Returns what the verdicts that follow an earlier one must name. */
export function identityAfter(earlier: Verdict): Identity {
  const member = earlier.signingHash === undefined ? "digest" : "signingHash";
  return { member, hash: earlier.signingHash ?? earlier.digest, chainId: earlier.chainId, from: earlier.subject.from };
}

export function requireMatch(verdict: Verdict, { member, hash, chainId, from }: Identity): void {
  requireHash(verdict, member, hash);
  if (chainId !== undefined && verdict.chainId !== chainId) {
    throw new VerificationError("mismatched", `verdict ${verdict.id} is for chain ${verdict.chainId}, not ${chainId}`);
  }
  if (from !== undefined && verdict.subject.from !== from.toLowerCase()) {
    throw new VerificationError("mismatched", `verdict ${verdict.id} is for another account than ${from}`);
  }
}

/** The adapters also call this with their own library's hash, since libraries differ in how they hash unusual input. */
export function requireHash(verdict: Verdict, member: Identity["member"], hash: string): void {
  if (verdict[member] !== hash) {
    throw new VerificationError("mismatched", `verdict ${verdict.id} is for another request than the one with the hash ${hash}`);
  }
}

function hashOf(form: Exclude<Form, UserOperationForm>): Hex.Hex {
  if ("rawTx" in form) {
    return Hash.keccak256(form.rawTx);
  }
  if ("typedData" in form) {
    return TypedData.getSignPayload(form.typedData);
  }
  if ("message" in form) {
    return PersonalMessage.getSignPayload(bytesOfMessage(form.message));
  }
  if ("authorization" in form) {
    const { address, chainId, nonce } = form.authorization;
    return Authorization.getSignPayload({ address, chainId, nonce: BigInt(nonce) });
  }

  // No key signs the remaining forms as they are, so they have digests of clearwatch's own.
  if (form.chainId === undefined) {
    throw new TypeError("clearwatch: a transaction or a batch needs chainId");
  }
  const sender = [rlpNumber(form.chainId), form.from];
  if ("calls" in form) {
    return Hash.keccak256(Rlp.fromHex([...sender, form.calls.map(rlpCall)]));
  }
  const authorizations: Hex.Hex[] = [];
  const nonce = form.nonce === undefined ? [] : [rlpNumber(form.nonce)];
  return Hash.keccak256(Rlp.fromHex([...sender, ...rlpCall(form), authorizations, nonce]));
}

function rlpCall({ to, value, data }: BatchCall): Hex.Hex[] {
  return [to ?? "0x", rlpNumber(value ?? 0), data ?? "0x"];
}

function rlpNumber(value: number | bigint): Hex.Hex {
  return BigInt(value) === 0n ? "0x" : Hex.fromNumber(value);
}

function hashOperation({ chainId, entryPoint, userOperation }: UserOperationForm): Hex.Hex {
  const operation = { ...userOperation };
  // EntryPoint 0.9 hashes as 0.8 does, except that this marker stands for a paymaster's signature.
  const paymasterSignatureMarker = "0x22e325a297439656";
  if (entryPoint.version === "0.9" && operation.paymasterSignature) {
    operation.paymasterData = Hex.concat(operation.paymasterData ?? "0x", paymasterSignatureMarker);
  }
  const entryPointVersion = entryPoint.version === "0.9" ? "0.8" : entryPoint.version;
  return UserOperation.hash(operation as UserOperation.UserOperation, {
    chainId,
    entryPointAddress: entryPoint.address,
    entryPointVersion,
  });
}
