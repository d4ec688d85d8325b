import { ApiError, StopError, UnreachableError, VerificationError } from "./errors.js";
import { identityAfter, identityOf, requireMatch } from "./match.js";
import { publicKeyOf, verifyVerdict } from "./proof.js";
import { encodeRequest, type Request } from "./request.js";
import { currentScope, retryOnApproval } from "./scope.js";
import type { Address, Decision, Hex, Source, Status, Verdict } from "./verdict.js";

export interface ClientOptions {
  /** The default is CLEARWATCH_URL, or else http://127.0.0.1:7730. */
  url?: string | undefined;
  /** An API token. The default is CLEARWATCH_TOKEN. */
  token?: string | undefined;
  /** The DID that `clearwatch status` shows. Never take it from a verdict. The default is CLEARWATCH_DID. */
  did?: string | undefined;
  /** How long to wait for the operator to decide a review. The default is a minute. */
  waitMs?: number | undefined;
}

export interface WaitOptions {
  /** The default is the client's. */
  waitMs?: number | undefined;
  signal?: AbortSignal | undefined;
}

/** Selects verdicts. All members must match. */
export interface Filter {
  wallet?: Address | undefined;
  chainId?: number | undefined;
  decision?: Decision | undefined;
  source?: Source | undefined;
  finding?: string | undefined;
  txHash?: Hex | undefined;
  /** A time, or an age such as "24h". It is inclusive, and `until` is not. */
  since?: Date | string | undefined;
  until?: Date | string | undefined;
  limit?: number | undefined;
  /** The previous page's `next`. */
  cursor?: string | undefined;
}

export interface Page {
  items: Verdict[];
  /** Empty on the last page. */
  next: string;
}

/** The daemon holds one wait for no longer than this. */
const maxWaitSeconds = 50;

/** It is longer than any wait or judgement of the daemon's. */
const answerTimeoutMs = 90_000;

/** A client of the daemon's HTTP API. Every verdict that it returns is unchanged, and signed by the pinned DID. */
export class Client {
  readonly did: string;
  readonly waitMs: number;
  readonly #url: URL;
  readonly #token: string;

  constructor(options: ClientOptions = {}) {
    this.did = (options.did ?? process.env.CLEARWATCH_DID ?? "").trim();
    this.waitMs = options.waitMs ?? 60_000;
    this.#url = baseUrlOf(options.url ?? (process.env.CLEARWATCH_URL || "http://127.0.0.1:7730"));
    this.#token = (options.token ?? process.env.CLEARWATCH_TOKEN ?? "").trim();

    // A wrong setting should fail at the start, and not at the first payment.
    publicKeyOf(this.did);
    if (!/^[!-~]+$/.test(this.#token)) {
      throw new TypeError("clearwatch: give token, or set CLEARWATCH_TOKEN, to the content of agent.token");
    }
    if (!Number.isFinite(this.waitMs)) {
      throw new TypeError("clearwatch: waitMs must be a finite number of milliseconds");
    }
  }

  /**
   * Returns the verdict on a request, whatever its decision. One that is `safe` names the request's hash, account and chain,
   * and one that authorises has not expired.
   */
  async check(request: Request, options: { signal?: AbortSignal | undefined } = {}): Promise<Verdict> {
    const identity = identityOf(request);
    const answer = await this.#send("v1/check", { body: encodeRequest(request), signal: options.signal });
    const verdict = verifyVerdict(answer, this.did);
    // A retry may get the review that is open on an earlier request, so a stop need not match.
    if (verdict.decision === "safe") {
      requireMatch(verdict, identity);
    }
    requireUnexpired(verdict);
    return verdict;
  }

  /**
   * Returns a verdict that authorises signing the request now, or throws a {@link StopError}.
   * On a review it waits for the operator, and asks again after an approval.
   */
  authorise(request: Request): Promise<Verdict> {
    return retryOnApproval(() => this.#authoriseOnce(request));
  }

  /** Waits until the operator has decided a review or the time is up, and returns the newest verdict on its request. */
  async wait(review: Verdict | string, { waitMs = this.waitMs, signal }: WaitOptions = {}): Promise<Verdict> {
    const deadline = performance.now() + waitMs;
    const first = typeof review === "string" ? await this.get(review, { signal }) : review;
    let newest: Verdict;
    do {
      const secondsLeft = Math.max(0, Math.ceil((deadline - performance.now()) / 1000));
      const path = `${pathOf(first.id)}?wait=${Math.min(secondsLeft, maxWaitSeconds)}`;
      newest = verifyVerdict(await this.#send(path, { signal }), this.did);
    } while (newest.decision === "review" && !newest.dryRun && performance.now() < deadline);

    if (newest.authorises) {
      requireMatch(newest, identityAfter(first));
    }
    requireUnexpired(newest);
    return newest;
  }

  /** Returns the verdict with this id, however old it is. */
  async get(id: string, options: { signal?: AbortSignal | undefined } = {}): Promise<Verdict> {
    const verdict = verifyVerdict(await this.#send(pathOf(id), options), this.did);
    if (verdict.id !== id) {
      throw new VerificationError("mismatched", `the answer is verdict ${verdict.id}, not ${id}`);
    }
    return verdict;
  }

  /** Returns what has become of a verdict. That is not signed. */
  async status(id: string): Promise<Status> {
    return (await this.#send(`${pathOf(id)}?state=true`)) as Status;
  }

  /** Returns one page of verdicts, newest first. */
  async list(filter: Filter = {}): Promise<Page> {
    const query = new URLSearchParams();
    for (const [name, value] of Object.entries(filter)) {
      if (value !== undefined) {
        query.set(name, value instanceof Date ? value.toISOString() : String(value));
      }
    }
    const page = (await this.#send(`v1/verdicts?${query}`)) as Partial<Page> | undefined;
    if (!Array.isArray(page?.items)) {
      throw new VerificationError("forged", "the answer is not a list of verdicts");
    }
    return { items: page.items.map((item) => verifyVerdict(item, this.did)), next: page.next ?? "" };
  }

  async #authoriseOnce(request: Request): Promise<Verdict> {
    const { attempt, intent, payment } = currentScope();
    if (attempt !== undefined) {
      attempt.requests += 1;
    }
    // A payment by Permit2 may come with an ERC-2612 permit, which pays no one and so matches no quote.
    const paid = "typedData" in request && request.typedData.primaryType !== "Permit" ? payment : undefined;
    const verdict = await this.check({
      ...request,
      note: request.note ?? intent?.note,
      expect: request.expect ?? intent?.expect,
      x402: request.x402 ?? paid?.x402,
      willRetry: true,
    });

    if (attempt !== undefined && verdict.decision === "review" && !verdict.dryRun) {
      attempt.review = { verdict, client: this };
    }
    if (!verdict.authorises) {
      throw new StopError(verdict);
    }
    if (paid !== undefined) {
      paid.isAuthorised = true;
    }
    return verdict;
  }

  /** Returns the JSON of a successful answer, or undefined if it has none. */
  async #send(path: string, { body, signal }: { body?: string; signal?: AbortSignal | undefined } = {}): Promise<unknown> {
    const timeout = AbortSignal.timeout(answerTimeoutMs);
    let response: Response;
    let text: string;
    try {
      response = await fetch(new URL(path, this.#url), {
        method: body === undefined ? "GET" : "POST",
        headers: { Authorization: `Bearer ${this.#token}`, "Content-Type": "application/json" },
        body: body ?? null,
        // A redirect would take the request, and perhaps the token, to a place that nobody chose.
        redirect: "manual",
        signal: signal === undefined ? timeout : AbortSignal.any([signal, timeout]),
      });
      text = await response.text();
    } catch (cause) {
      signal?.throwIfAborted();
      // Reading the timeout here also keeps Node.js from collecting it before it fires.
      throw new UnreachableError(this.#url.origin, timeout.reason ?? cause);
    }

    const answer = parseJson(text);
    if (response.status !== 200) {
      const reason = (answer as { error?: unknown } | undefined)?.error;
      throw new ApiError(response.status, typeof reason === "string" ? reason : `${this.#url.origin} did not answer as the daemon does`);
    }
    return answer;
  }
}

function baseUrlOf(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url === undefined || !["http:", "https:"].includes(url.protocol) || url.username !== "" || url.password !== "") {
    throw new TypeError("clearwatch: url, or CLEARWATCH_URL, must be like http://127.0.0.1:7730, with no user or password");
  }
  // Without a final slash, the last part of a proxy's prefix would be lost.
  url.pathname = url.pathname.replace(/\/?$/, "/");
  return url;
}

function pathOf(id: string): string {
  return `v1/verdicts/${encodeURIComponent(id)}`;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function requireUnexpired(verdict: Verdict): void {
  const isLive = Date.now() < Date.parse(verdict.expiresAt);
  if (verdict.authorises && !isLive) {
    throw new VerificationError(
      "expired",
      `verdict ${verdict.id} expired at ${verdict.expiresAt}. Ask again, or check this machine's clock.`,
    );
  }
}
