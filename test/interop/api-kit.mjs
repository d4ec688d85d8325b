// Reads a Safe Transaction Service with Safe's own client, and prints what it got.
import SafeApiKit from "@safe-global/api-kit";

const [txServiceUrl, apiKey, safe, txHash, messageHash] = process.argv.slice(2);
const kit = new SafeApiKit({ chainId: 1n, txServiceUrl, apiKey });
const refusal = (request) => request.then(() => "", (error) => error.message);

console.log(JSON.stringify({
  info: await kit.getSafeInfo(safe),
  nextNonce: await kit.getNextNonce(safe),
  pending: await kit.getPendingTransactions(safe),
  secondPage: await kit.getMultisigTransactions(safe, { trusted: false, ordering: "nonce", limit: 2, offset: 2 }),
  transaction: await kit.getTransaction(txHash),
  confirmations: await kit.getTransactionConfirmations(txHash),
  modules: await kit.getModuleTransactions(safe),
  messages: await kit.getMessages(safe),
  message: await kit.getMessage(messageHash),
  refusals: [
    await refusal(kit.getTransaction(messageHash)),
    await refusal(kit.getMultisigTransactions(safe.toLowerCase())),
    await refusal(new SafeApiKit({ chainId: 1n, txServiceUrl, apiKey: "wrong" }).getSafeInfo(safe)),
  ],
}));
