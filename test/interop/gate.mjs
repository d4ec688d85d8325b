// Sends one transaction as an agent would: with viem, given nothing but an RPC URL and a key.
import { createWalletClient, http, publicActions } from "viem";
import { privateKeyToAccount } from "viem/accounts";

const [url, key, to, value, data] = process.argv.slice(2);
const client = createWalletClient({ account: privateKeyToAccount(key), transport: http(url, { batch: true }), pollingInterval: 50 }).extend(publicActions);
try {
  const hash = await client.sendTransaction({ chain: null, to, value: BigInt(value), data });
  console.log(process.env.ASYNC ? hash : (await client.waitForTransactionReceipt({ hash })).status);
} catch (error) {
  console.log(`error code ${error.walk((cause) => typeof cause.code === "number")?.code}: ${error.details}`);
  process.exitCode = 1;
}
