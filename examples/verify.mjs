import { createHash } from "node:crypto";
import canonicalize from "canonicalize";
import { compactVerify, importJWK } from "jose";

// verifyVerdict throws unless the guard with this DID signed this very verdict.
// The key comes from the DID that you pinned, never from the verdict.
export async function verifyVerdict({ proof, ...verdict }, did) {
  const { payload } = await compactVerify(proof?.jws, await keyOf(did)).catch(() => {
    throw new Error("the verdict is not signed by the pinned guard");
  });
  const signed = JSON.parse(Buffer.from(payload));
  if (signed.responseHash !== hash(verdict) || signed.requestHash !== hash(verdict.subject)) {
    throw new Error("the verdict was changed after it was signed");
  }
}

const hash = (value) => "sha256:" + createHash("sha256").update(canonicalize(value ?? null)).digest("hex");

// An Ed25519 did:key is the bytes ed 01 and the public key, in base58.
function keyOf(did) {
  const alphabet = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";
  const hex = [...did.slice("did:key:z".length)].reduce((n, digit) => n * 58n + BigInt(alphabet.indexOf(digit)), 0n).toString(16);
  if (!/^ed01[0-9a-f]{64}$/.test(hex)) throw new Error("the pinned DID is not an Ed25519 did:key; clearwatch status shows the guard's");
  return importJWK({ kty: "OKP", crv: "Ed25519", x: Buffer.from(hex.slice(4), "hex").toString("base64url") }, "EdDSA");
}
