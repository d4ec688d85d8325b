import {
  getTypesForEIP712Domain,
  hashMessage,
  hashTypedData,
  isHex,
  type LocalAccount,
  type SignableMessage,
  type TypedDataDefinition,
  toHex,
} from "viem";
import type { Client } from "./client.js";
import { requireHash } from "./match.js";
import { chainOf } from "./options.js";
import type { TypedData } from "./request.js";

type Signatures = Pick<LocalAccount, "signMessage" | "signTypedData">;

/**
 * Guards the two ways to sign that viem's keys and smart accounts share.
 * Each signs a copy of its input, so that the caller cannot change it between the verdict and the signature.
 */
export function guardSignatures(
  account: Signatures & Pick<LocalAccount, "address">,
  client: Client,
  chainId: number | undefined,
): Signatures {
  const from = account.address;

  async function signMessage(parameters: { message: SignableMessage }) {
    const message = copyMessage(parameters.message);
    const verdict = await client.authorise({ chainId, from, message });
    requireHash(verdict, "digest", hashMessage(message));
    return account.signMessage({ message });
  }

  async function signTypedData({ domain = {}, types, primaryType, message }: TypedDataDefinition) {
    const definition = structuredClone({ domain, types, primaryType, message }) as TypedDataDefinition;
    // viem leaves some members of a domain out of the hash, so the daemon gets only those that count.
    const allTypes = { EIP712Domain: getTypesForEIP712Domain({ domain: definition.domain }), ...definition.types };
    const isSigned = ([key]: [string, unknown]) => allTypes.EIP712Domain.some(({ name }) => name === key);
    const signedDomain = Object.fromEntries(Object.entries(definition.domain ?? {}).filter(isSigned));
    const typedData = { ...definition, types: allTypes, domain: signedDomain } as TypedData;
    const verdict = await client.authorise({ chainId: chainOf(definition.domain?.chainId, chainId), from, typedData });
    requireHash(verdict, "digest", hashTypedData(definition));
    return account.signTypedData(definition);
  }

  return { signMessage, signTypedData: signTypedData as Signatures["signTypedData"] };
}

/** Passes on only text or bytes. An account may read another object otherwise than was judged: a Safe takes it for typed data. */
function copyMessage(message: SignableMessage): SignableMessage {
  if (typeof message === "string") {
    return message;
  }
  const raw = message.raw instanceof Uint8Array ? toHex(message.raw) : message.raw;
  if (!isHex(raw)) {
    throw new TypeError("clearwatch: a message must be text, or { raw } with hex or a Uint8Array");
  }
  return { raw };
}
