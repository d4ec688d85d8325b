export type Hex = `0x${string}`;

/** A verdict writes its addresses in lower case. */
export type Address = `0x${string}`;

/** A whole number of base units, in decimal digits. `BigInt` reads it. */
export type Amount = string;

/** An RFC 3339 time. */
export type Time = string;

export type Decision = "safe" | "review" | "reject";

export type Source = "intent" | "gate" | "operator" | "recheck" | "mempool" | "block" | "safe";

export type Trust = "attested" | "builtin" | "standard" | "registry" | "local" | "none";

/** The signed answer to one request. */
export interface Verdict {
  id: string;
  seq: number;
  prev: string;
  createdAt: Time;
  expiresAt: Time;
  /** The earlier verdict on the same request. */
  supersedes?: string;
  /** The name of the agent that asked. */
  agent?: string;
  source: Source;
  chainId: number;
  /** The account whose assets are at stake, or null if the sender is unknown. */
  wallet: Address | null;
  subject: Subject;
  digest: Hex;
  safeTxHash?: Hex;
  /** What the key signs for a serialized transaction. Unlike the digest, it covers the fees. */
  signingHash?: Hex;
  txHash?: Hex;
  note?: string;
  expect?: Expect;
  x402?: Purchase;
  dryRun?: boolean;
  willRetry?: boolean;
  /** How the input was read, where that needs saying. */
  remarks?: string[];
  /** Set if typed data came with a JSON number that JavaScript rounds. */
  hasInexactNumber?: boolean;
  /** Set if the input also had the transaction that uses the permit. The verdict does not cover that. */
  isPermitOfQuote?: boolean;
  decision: Decision;
  /** Only this allows a signature. The decision `safe` does not, since a dry run can be `safe` too. */
  authorises: boolean;
  verified: boolean;
  summary: string;
  findings: Finding[];
  /** The limits that stop the request. */
  exceeded?: ExceededLimit[];
  /** What the agent can do next, if the verdict does not authorise. */
  nextStep?: string;
  calls: Call[];
  effects: Effects;
  evidence: Evidence;
  proof: { jws: string; meta: { did: string; [claim: string]: unknown } };
}

/** The request in normal form. Its other members depend on its kind. */
export interface Subject {
  kind: "transaction" | "calls" | "typedData" | "message" | "hash" | "authorization" | "userOperation" | "safeTx";
  chainId: number;
  /** The account whose key signs. */
  from?: Address;
  [member: string]: unknown;
}

/** What a request is meant to do, in whole tokens. An asset is `native`, an address or a listed symbol. */
export interface Expect {
  out?: readonly { asset: string; max: string; to?: Address }[];
  in?: readonly { asset: string; min: string }[];
  approvals?: readonly { asset: string; spender: Address; max: string }[];
}

/** What an x402 payment buys. */
export interface Purchase {
  /** The URL without its query, which may hold a key. */
  url: string;
  urlHash: Hex;
  host: string;
  purchase?: string;
  offers: Offer[];
}

/** One way to pay that a quote accepts. */
export interface Offer {
  scheme: string;
  method: string;
  chainId: number;
  asset: Address;
  amount: Amount;
  payTo: Address;
  maxTimeoutSeconds: number;
  facilitator?: Address;
  host?: string;
}

export interface Finding {
  code: string;
  severity: "note" | "review" | "reject";
  message: string;
  /** The key of what the operator can do about it. */
  remedy?: { kind: string; value?: string };
}

/** Its amounts are in base units of `token`, or in millionths of a dollar if it has none. */
export interface ExceededLimit {
  wallet: Address;
  kind: "asset" | "default" | "usd" | "fees";
  token?: Token;
  period: "request" | "day" | "week";
  /** Set for a hard cap, which no approval lifts. */
  hard?: boolean;
  limit: Amount;
  needed: Amount;
  left: Amount;
  /** When the whole request fits, if nothing else is spent. */
  fitsAt?: Time;
}

export interface Call {
  to: Address | null;
  delegatecall?: boolean;
  function: string;
  intent: string;
  fields: { label: string; value: string; path?: string; raw?: string }[];
  trust: Trust;
  calls: Call[];
}

export interface Token {
  asset: Address | "native";
  /** The token's own claim. Identify a token by `asset`. */
  symbol: string;
  decimals: number | null;
  tokenId?: Amount;
}

export interface Approval extends Token {
  kind: "allowance" | "permit2" | "permit2-transfer" | "nft" | "operator";
  spender: Address;
  amount: Amount;
  previous: Amount;
  unlimited: boolean;
  extended?: boolean;
}

/** What happens to the assets of one account. */
export interface Changes {
  assets: (Token & { delta: Amount })[];
  transfers: (Token & { from: Address; to: Address; amount: Amount })[];
  approvals: Approval[];
}

export interface Fee extends Token {
  gas: number;
  gasPrice: Amount;
  l1: Amount;
  blobs?: Amount;
  total: Amount;
  max: Amount;
  paymaster?: Address;
}

/** What a request does to the wallet or, for a signature, allows. */
export interface Effects extends Changes {
  control: { account: Address; kind: string; party: Address; removed?: boolean; threshold?: number }[];
  others?: (Changes & { account: Address })[];
  fee: Fee | null;
  revert?: string;
}

export interface Block {
  number: number;
  hash: Hex;
}

/** What a verdict rests on. */
export interface Evidence {
  block: Block | null;
  engine: string;
  overrides: string[];
  accounts: { address: Address; kind: "eoa" | "contract" | "native"; codeHash?: Hex; [member: string]: unknown }[];
  descriptors: { id: string; hash: string; trust: Trust; [member: string]: unknown }[];
  prices?: { asset: Address | "native"; feed: Address; usd?: string; [member: string]: unknown }[];
  policyHash: string;
  version: string;
}

/** What has become of a verdict. It changes, so it is not signed. */
export interface Status {
  verdictId: string;
  state: "unseen" | "pending" | "mined" | "replaced" | "reorged";
  txHash?: Hex;
  block?: Block;
  failed?: boolean;
  replacedBy?: Hex;
  /** True while the request may still be signed. */
  authorises: boolean;
  /** Its state in the ledger. */
  authorisation?: string;
}
