// Sends a transaction with viem, but signs it only on the guard's word.
//
//   node agent.mjs TO ETHER [DATA]
import { createWalletClient, http, isAddressEqual, keccak256, parseEther, serializeTransaction } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { verifyVerdict } from "./verify.mjs";

const { CLEARWATCH_URL = "http://127.0.0.1:7730", CLEARWATCH_TOKEN, CLEARWATCH_DID, RPC_URL, PRIVATE_KEY } = process.env;
const [to, ether, data] = process.argv.slice(2);
if (!(CLEARWATCH_TOKEN && CLEARWATCH_DID && RPC_URL && PRIVATE_KEY && ether)) {
  console.error("Set CLEARWATCH_TOKEN, CLEARWATCH_DID, RPC_URL and PRIVATE_KEY, and run: node agent.mjs TO ETHER [DATA]");
  process.exit(2);
}

// guarded returns an account that can sign nothing but transactions, and those only with a verdict.
function guarded({ address, signTransaction }) {
  return {
    type: "local",
    address,
    async signTransaction(transaction) {
      const rawTx = serializeTransaction(transaction);
      const response = await fetch(new URL("/v1/check", CLEARWATCH_URL), {
        method: "POST",
        headers: { Authorization: `Bearer ${CLEARWATCH_TOKEN}` },
        body: JSON.stringify({ from: address, rawTx }),
      });
      const verdict = await response.json();
      if (!response.ok) throw new Error(verdict.error);

      await verifyVerdict(verdict, CLEARWATCH_DID);
      // The signing hash covers all but the sender: chain, nonce, target, value, data and fees.
      if (verdict.signingHash !== keccak256(rawTx) || !isAddressEqual(verdict.subject.from, address)) {
        throw new Error("the verdict is for another transaction");
      }
      if (verdict.authorises !== true) {
        throw new Error(`verdict ${verdict.id} does not authorise it (${verdict.decision}). ${verdict.findings.map((f) => f.message).join(" ")}`);
      }
      if (!(Date.now() < Date.parse(verdict.expiresAt))) throw new Error("the verdict has expired");
      return signTransaction(transaction);
    },
  };
}

const wallet = createWalletClient({ account: guarded(privateKeyToAccount(PRIVATE_KEY)), transport: http(RPC_URL) });
try {
  console.log(await wallet.sendTransaction({ chain: null, to, value: parseEther(ether), data }));
} catch (error) {
  console.error(`Not sent: ${error.details ?? error.shortMessage ?? error.message}`);
  process.exitCode = 1;
}
