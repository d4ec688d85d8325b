import type { Verdict } from "./verdict.js";

/** clearwatch did not authorise the request. The message tells an agent why, and what it can do next. */
export class StopError extends Error {
  override readonly name = "StopError";
  readonly verdict: Verdict;

  constructor(verdict: Verdict) {
    super(`clearwatch: ${adviceOf(verdict)}`);
    this.verdict = verdict;
    // An agent's framework may show a logged error to its model, and a whole verdict would bury the advice.
    Object.defineProperty(this, "verdict", { enumerable: false });
  }
}

/**
 * The answer cannot be trusted:
 * - `forged`: it has no valid proof, or was changed after it was signed.
 * - `foreign`: it names another signer than the pinned DID.
 * - `expired`: it authorised the request, but no longer does.
 * - `mismatched`: it is about another request, account or chain.
 */
export class VerificationError extends Error {
  override readonly name = "VerificationError";
  readonly reason: "forged" | "foreign" | "expired" | "mismatched";

  constructor(reason: VerificationError["reason"], message: string) {
    super(`clearwatch: ${message}`);
    this.reason = reason;
  }
}

/** The daemon refused the call, and gave no verdict. After the status 429 or 503, the same call may succeed later. */
export class ApiError extends Error {
  override readonly name = "ApiError";
  readonly status: number;

  constructor(status: number, message: string) {
    super(`clearwatch: ${message} (HTTP ${status})`);
    this.status = status;
  }
}

/** No whole answer came from the daemon. `cause` says why. */
export class UnreachableError extends Error {
  override readonly name = "UnreachableError";

  constructor(origin: string, cause: unknown) {
    super(`clearwatch: no answer came from ${origin}, and nothing can be signed without one. Try again later.`, { cause });
  }
}

/** Returns the stop behind an error, if there is one. viem wraps whatever an account throws in errors of its own. */
export function findStop(error: unknown): StopError | undefined {
  for (let cause = error; cause instanceof Error; cause = cause.cause) {
    if (cause instanceof StopError) {
      return cause;
    }
  }
  return undefined;
}

/** Words a stop as the gate and the signer do. */
function adviceOf(verdict: Verdict): string {
  const maxReasons = 3;
  const objections = verdict.findings.filter((finding) => finding.severity !== "note");
  const reasons = objections.slice(0, maxReasons).map((finding) => `${finding.code}: ${finding.message.replace(/\.$/, "")}`);
  if (objections.length > maxReasons) {
    reasons.push(`and ${objections.length - maxReasons} more`);
  }
  const why = reasons.length > 0 ? ` (${reasons.join("; ")})` : "";
  return `verdict ${verdict.id} is ${verdict.decision}${why}. ${verdict.nextStep ?? "Do not sign."}`;
}
