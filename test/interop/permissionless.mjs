// Acts as an agent with a smart account would: with permissionless, given one URL for its node, its bundler and its paymaster.
// With no key, the account's owner is a JSON-RPC account at that URL too. Each line of input is a task, and gets a line of output.
import { createInterface } from "node:readline";
import { createSmartAccountClient } from "permissionless";
import { toSafeSmartAccount, toSimpleSmartAccount } from "permissionless/accounts";
import { createPublicClient, createWalletClient, http } from "viem";
import { entryPoint06Address, entryPoint07Address, entryPoint08Address } from "viem/account-abstraction";
import { privateKeyToAccount } from "viem/accounts";
import { mainnet } from "viem/chains";

const entryPoints = { 0.6: entryPoint06Address, 0.7: entryPoint07Address, 0.8: entryPoint08Address };

async function run({ url, key, owner: address, kind, version, index = 0, calls, sponsored, gas, estimateFirst }) {
  // viem's own definition names a public node.
  const chain = { ...mainnet, rpcUrls: { default: { http: [url] } } };
  const transport = http(url, { timeout: 60_000 });
  const client = createPublicClient({ chain, transport });
  const owner = key ? privateKeyToAccount(key) : createWalletClient({ account: address, chain, transport });
  const entryPoint = { address: entryPoints[version], version };
  const account =
    kind === "Safe"
      ? await toSafeSmartAccount({ client, owners: [owner], entryPoint, version: "1.4.1" })
      : await toSimpleSmartAccount({ client, owner, entryPoint, index: BigInt(index) });
  if (!calls) return { account: account.address };

  const agent = createSmartAccountClient({ account, chain, client, bundlerTransport: transport, paymaster: sponsored || undefined });
  const limits = gas ? { callGasLimit: BigInt(gas), verificationGasLimit: BigInt(gas), preVerificationGas: 50_000n } : {};
  let operation = { calls, ...limits };
  if (estimateFirst) {
    const { signature, ...prepared } = await agent.prepareUserOperation(operation);
    await agent.estimateUserOperationGas(prepared);
    operation = prepared;
  }
  const hash = await agent.sendUserOperation(operation);
  const { success } = await agent.waitForUserOperationReceipt({ hash, pollingInterval: 50 });
  return { hash, success };
}

for await (const line of createInterface({ input: process.stdin })) {
  const outcome = await run(JSON.parse(line)).catch((error) => ({
    code: error.walk?.((cause) => typeof cause.code === "number")?.code,
    error: error.details ?? error.stack,
  }));
  console.log(JSON.stringify(outcome));
}
