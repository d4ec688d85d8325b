// A library such as viem hands an account nothing but what it is to sign. All else that
// belongs to one call travels in a scope, which concurrent calls do not share.
import { AsyncLocalStorage } from "node:async_hooks";
import type { Client } from "./client.js";
import { StopError } from "./errors.js";
import type { X402 } from "./request.js";
import type { Expect, Verdict } from "./verdict.js";

/** What an agent says about the things that it signs. */
export interface Intent {
  /** Text for the operator. */
  note?: string | undefined;
  /** What each request is meant to do. clearwatch rejects any other effect. */
  expect?: Expect | undefined;
  /** The agent's own name for an x402 purchase, which is to be paid for once. */
  purchase?: string | undefined;
}

interface Scope {
  intent?: Intent;
  attempt?: Attempt;
  payment?: Payment;
}

/** One run of an action that {@link retryOnApproval} may repeat. */
interface Attempt {
  /** How many signatures the run has asked for. */
  requests: number;
  /** The review that stopped its first request. */
  review?: { verdict: Verdict; client: Client };
  /** Set once it is decided that another run takes its place. */
  isReplaced?: boolean;
}

/** One x402 payment that is being made. */
export interface Payment {
  x402: X402;
  isAuthorised: boolean;
}

const storage = new AsyncLocalStorage<Scope>();

export function currentScope(): Scope {
  return storage.getStore() ?? {};
}

export function inScope<T>(members: Scope, action: () => T): T {
  return storage.run({ ...currentScope(), ...members }, action);
}

/** Runs an action, and sends the intent with each request that a guarded account makes during it. */
export function withIntent<T>(intent: Intent, action: () => T): T {
  return inScope({ intent: { ...currentScope().intent, ...intent } }, action);
}

/**
 * Runs an action that signs with a guarded account. If its first signature needs a review, this waits for the operator, and
 * after an approval runs the action again, which can then take a fresh nonce, fees and deadline.
 *
 * An action that has asked for a second signature is never run again, since that could pay twice.
 */
export async function retryOnApproval<T>(action: () => Promise<T>): Promise<T> {
  const outer = currentScope().attempt;
  if (outer?.isReplaced) {
    throw new Error("clearwatch: this run of the action was stopped for a review, and may sign nothing more");
  }
  if (outer?.requests === 0) {
    // The outer action is the one to repeat.
    return action();
  }
  if (outer !== undefined) {
    outer.requests += 1;
  }
  return repeatUntilDecided(action);
}

async function repeatUntilDecided<T>(action: () => Promise<T>): Promise<T> {
  let deadline: number | undefined;
  for (;;) {
    const attempt: Attempt = { requests: 0 };
    try {
      return await inScope({ attempt }, action);
    } catch (error) {
      if (attempt.review === undefined || attempt.requests > 1) {
        throw error;
      }
      const { client, verdict } = attempt.review;
      deadline ??= performance.now() + client.waitMs;
      const waitMs = deadline - performance.now();
      if (waitMs <= 0) {
        throw error;
      }
      attempt.isReplaced = true;
      const outcome = await client.wait(verdict, { waitMs });
      if (outcome.decision !== "safe") {
        throw new StopError(outcome);
      }
    }
  }
}
