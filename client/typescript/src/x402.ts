import { wrapFetchWithPayment, type x402Client, type x402HTTPClient } from "@x402/fetch";
import { currentScope, inScope, type Payment, retryOnApproval } from "./scope.js";

type Fetch = ReturnType<typeof wrapFetchWithPayment>;
type Payer = x402Client | x402HTTPClient;
type Quote = Parameters<Payer["createPaymentPayload"]>[0];

/**
 * Returns a `fetch` that pays for a 402 answer, as `wrapFetchWithPayment` does. clearwatch gets the quote and the URL that
 * gave it, and holds the payment to them. The payer's schemes must sign with a guarded account.
 */
export function guardPayments(fetch: typeof globalThis.fetch, payer: Payer): Fetch {
  // The SDK's own hooks see no URL and cannot tell concurrent calls apart, so each call gets its own view of the payer.
  return async (input, init) => {
    let quotedBy: string | undefined;
    let failure: unknown;

    const watchedFetch: typeof fetch = async (resource, options) => {
      const response = await fetch(resource, options);
      // After a redirect, the seller is the one who answered. A response that a wrapper has built has no URL.
      quotedBy ??= response.url || new Request(input instanceof Request ? input.url : input).url;
      return response;
    };

    const view: Payer = Object.create(payer);
    view.createPaymentPayload = async (quote) => {
      try {
        // Each run signs a payment with a fresh deadline, which the first may have passed during a review.
        return await retryOnApproval(() => pay(payer, quote, quotedBy ?? ""));
      } catch (error) {
        failure = error;
        throw error;
      }
    };

    try {
      return await wrapFetchWithPayment(watchedFetch, view)(input, init);
    } catch (error) {
      // The SDK keeps only an error's message, which would lose a stop's verdict.
      throw failure ?? error;
    }
  };
}

async function pay(payer: Payer, quote: Quote, url: string) {
  const payment: Payment = { x402: { url, quote, purchase: currentScope().intent?.purchase }, isAuthorised: false };
  const payload = await inScope({ payment }, () => payer.createPaymentPayload(quote));
  if (!payment.isAuthorised) {
    throw new TypeError("clearwatch: the payment was made without a verdict, and is not sent. Give each x402 scheme a guarded account.");
  }
  return payload;
}
