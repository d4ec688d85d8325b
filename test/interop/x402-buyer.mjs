// Fetches each URL on its input with x402's own client, and prints a line on how that went.
// It has the signer's URL, and no key.
import { createInterface } from "node:readline";
import { x402Client } from "@x402/core/client";
import { registerExactEvmScheme } from "@x402/evm/exact/client";
import { UptoEvmScheme } from "@x402/evm/upto/client";
import { wrapFetchWithPayment } from "@x402/fetch";
import { createWalletClient, http, publicActions } from "viem";
import { mainnet } from "viem/chains";

const transport = http(process.argv[2]);
const [address] = await createWalletClient({ transport }).getAddresses();
const wallet = createWalletClient({ account: address, chain: mainnet, transport }).extend(publicActions);
const signer = { ...wallet, address };

const client = registerExactEvmScheme(new x402Client(), { signer, networks: ["eip155:1"] })
  .register("eip155:1", new UptoEvmScheme(signer));
// A misled agent would not be stopped by its own limit of a dollar.
client.setSpendControls(false);
const pay = wrapFetchWithPayment(fetch, client);

for await (const url of createInterface({ input: process.stdin })) {
  try {
    if (new URL(url).hostname !== "127.0.0.1") throw new Error("the seller must be on loopback");
    const response = await pay(url);
    const quote = atob(response.headers.get("payment-required") ?? "");
    console.log(JSON.stringify(`${response.status} ${await response.text()}${quote}`.trim()));
  } catch (error) {
    console.log(JSON.stringify(error.message));
  }
}
