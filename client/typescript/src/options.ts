import type { Client } from "./client.js";

export interface GuardOptions {
  /** The default is a client that is set up by CLEARWATCH_URL, CLEARWATCH_TOKEN and CLEARWATCH_DID. */
  client?: Client | undefined;
  /** The chain on which to judge what names none, such as a message. It is needed only if the daemon has several. */
  chainId?: number | undefined;
}

/** Returns the chain that is signed for, or else the fallback. What names chain 0 holds on every chain. */
export function chainOf(signed: unknown, fallback: number | undefined): number | undefined {
  return Number(signed ?? 0) || fallback;
}
