import {
  AbstractSigner,
  type Authorization,
  type AuthorizationRequest,
  copyRequest,
  getNumber,
  hashMessage,
  type Provider,
  resolveAddress,
  type Signer,
  Transaction,
  type TransactionLike,
  type TransactionRequest,
  type TransactionResponse,
  type TypedDataDomain,
  TypedDataEncoder,
  type TypedDataField,
} from "ethers";
import { Client } from "./client.js";
import { requireHash } from "./match.js";
import { chainOf, type GuardOptions } from "./options.js";
import type { SignatureForm } from "./request.js";
import { retryOnApproval } from "./scope.js";
import type { Address, Hex } from "./verdict.js";

export type { GuardOptions };

/**
 * A signer that signs only what clearwatch authorises, and otherwise throws. It has no way back to the signer that it wraps.
 * Each method signs a copy of its input, so that the caller cannot change it between the verdict and the signature.
 */
export class GuardedSigner extends AbstractSigner {
  readonly #signer: Signer;
  readonly #client: Client;
  readonly #chainId: number | undefined;

  constructor(signer: Signer, { client = new Client(), chainId }: GuardOptions = {}) {
    super(signer.provider);
    this.#signer = signer;
    this.#client = client;
    this.#chainId = chainId;
  }

  override getAddress(): Promise<string> {
    return this.#signer.getAddress();
  }

  override connect(provider: Provider | null): GuardedSigner {
    return new GuardedSigner(this.#signer.connect(provider), { client: this.#client, chainId: this.#chainId });
  }

  /** After an approval, it fills in afresh the nonce and fees that the caller left out. */
  override sendTransaction(given: TransactionRequest): Promise<TransactionResponse> {
    const request = copyRequest(given);
    return retryOnApproval(() => super.sendTransaction(request));
  }

  override async signTransaction(given: TransactionRequest): Promise<string> {
    // This resolves names, and refuses another account's transaction.
    const { from, ...fields } = await this.populateCall(given);
    const transaction = Transaction.from(fields as TransactionLike);
    transaction.type = transaction.inferType();
    const rawTx = transaction.unsignedSerialized as Hex;
    const verdict = await this.#client.authorise({ ...(await this.#sender(transaction.chainId)), rawTx });
    const signed = await this.#signer.signTransaction(transaction);
    // A remote signer may fill in or change fields.
    requireHash(verdict, "signingHash", Transaction.from(signed).unsignedHash);
    return signed;
  }

  override async signMessage(given: string | Uint8Array): Promise<string> {
    const copy = typeof given === "string" ? given : Uint8Array.from(given);
    const message = typeof copy === "string" ? copy : { raw: copy };
    const verdict = await this.#client.authorise({ ...(await this.#sender()), message });
    requireHash(verdict, "digest", hashMessage(copy));
    return this.#signer.signMessage(copy);
  }

  override async signTypedData(
    givenDomain: TypedDataDomain,
    givenTypes: Record<string, TypedDataField[]>,
    givenValue: Record<string, unknown>,
  ): Promise<string> {
    const types = structuredClone(givenTypes);
    const resolved = await TypedDataEncoder.resolveNames(givenDomain, types, givenValue, async (name) => resolveAddress(name, this));
    const typedData = TypedDataEncoder.getPayload(resolved.domain, types, resolved.value);
    const { domain, message } = typedData;
    const verdict = await this.#client.authorise({ ...(await this.#sender(domain.chainId)), typedData });
    requireHash(verdict, "digest", TypedDataEncoder.hash(domain, types, message));
    return this.#signer.signTypedData(domain, types, message);
  }

  override async authorize(given: AuthorizationRequest): Promise<Authorization> {
    const populated = await this.populateAuthorization(given);
    const authorization = {
      address: (await resolveAddress(populated.address, this)) as Address,
      chainId: getNumber(populated.chainId ?? 0),
      nonce: getNumber(populated.nonce ?? 0),
    };
    await this.#client.authorise({ ...(await this.#sender(authorization.chainId)), authorization });
    return this.#signer.authorize(authorization);
  }

  async #sender(signedChain?: unknown): Promise<Pick<SignatureForm, "chainId" | "from">> {
    const from = (await this.getAddress()) as Address;
    const chainId = chainOf(signedChain, this.#chainId);
    if (chainId !== undefined || this.provider === null) {
      return { chainId, from };
    }
    const network = await this.provider.getNetwork();
    return { chainId: getNumber(network.chainId), from };
  }
}
