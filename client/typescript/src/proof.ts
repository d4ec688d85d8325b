import { createHash, createPublicKey, type KeyObject, verify } from "node:crypto";
import * as Base58 from "ox/Base58";
import * as Json from "ox/Json";
import { VerificationError } from "./errors.js";
import type { Verdict } from "./verdict.js";

/** Every Ed25519 did:key has this form: the bytes ed 01 and the 32 of the public key, in base58. */
const ed25519Did = /^did:key:z(6Mk[1-9A-HJ-NP-Za-km-z]{44})$/;

export function publicKeyOf(did: string): KeyObject {
  const encoded = ed25519Did.exec(did)?.[1];
  if (encoded === undefined) {
    throw new TypeError("clearwatch: give did, or set CLEARWATCH_DID, to the whole did:key:z6Mk… that clearwatch status shows");
  }
  const x = Buffer.from(Base58.toBytes(encoded).subarray(2)).toString("base64url");
  return createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } });
}

/**
 * Returns parsed JSON as a verdict, if the clearwatch with this DID signed that very verdict. Otherwise it throws a
 * {@link VerificationError}. It accepts a verdict of any age, and does not say that anything may be signed.
 */
export function verifyVerdict(document: unknown, did: string): Verdict {
  // The key comes from the pinned DID, and never from the document.
  const key = publicKeyOf(did);
  const { proof, ...content } = (document ?? {}) as Partial<Verdict>;
  if (typeof proof?.jws !== "string" || content.subject === undefined) {
    throw new VerificationError("forged", "the answer is not a signed verdict");
  }
  if (proof.meta?.did !== did) {
    throw new VerificationError("foreign", `the verdict is not signed by the pinned DID, ${did}`);
  }

  const [header, payload = "", signature = ""] = proof.jws.split(".");
  if (!verify(null, Buffer.from(`${header}.${payload}`), key, Buffer.from(signature, "base64url"))) {
    throw new VerificationError("forged", "the verdict's signature is not valid");
  }
  const claims = JSON.parse(Buffer.from(payload, "base64url").toString());
  if (claims.responseHash !== canonicalHash(content) || claims.requestHash !== canonicalHash(content.subject)) {
    throw new VerificationError("forged", "the verdict was changed after it was signed");
  }
  return document as Verdict;
}

function canonicalHash(value: unknown): string {
  return `sha256:${createHash("sha256").update(Json.canonicalize(value)).digest("hex")}`;
}
