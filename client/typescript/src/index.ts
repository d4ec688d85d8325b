export { Client, type ClientOptions, type Filter, type Page, type WaitOptions } from "./client.js";
export { ApiError, findStop, StopError, UnreachableError, VerificationError } from "./errors.js";
export { verifyVerdict } from "./proof.js";
export type { Request, TypedData, UserOperation, X402 } from "./request.js";
export { type Intent, retryOnApproval, withIntent } from "./scope.js";
export type * from "./verdict.js";
