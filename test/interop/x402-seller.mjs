// Sells with x402's own server and facilitator, which settles on the node that it is given. It prints its URL.
import { createServer } from "node:http";
import { x402Facilitator } from "@x402/core/facilitator";
import { x402HTTPResourceServer, x402ResourceServer } from "@x402/core/server";
import { registerExactEvmScheme } from "@x402/evm/exact/facilitator";
import { ExactEvmScheme } from "@x402/evm/exact/server";
import { UptoEvmScheme as UptoFacilitator } from "@x402/evm/upto/facilitator";
import { UptoEvmScheme } from "@x402/evm/upto/server";
import { createWalletClient, http, publicActions } from "viem";

const [node, account, asset, payTo] = process.argv.slice(2);
if (new URL(node).hostname !== "127.0.0.1") throw new Error("the node must be on loopback");
const network = "eip155:1";
const domain = { name: "USD Coin", version: "2" };

// The node makes a block only when it is told to.
const chain = createWalletClient({ account, transport: http(node), pollingInterval: 20 }).extend(publicActions);
async function mined(sending) {
  const hash = await sending;
  await chain.request({ method: "evm_mine" });
  return hash;
}
const signer = {
  ...chain,
  getAddresses: () => [account],
  writeContract: (call) => mined(chain.writeContract({ ...call, chain: null })),
  sendTransaction: (call) => mined(chain.sendTransaction({ ...call, chain: null })),
  async sendTransactions([serializedTransaction, call]) {
    return [await mined(chain.sendRawTransaction({ serializedTransaction })), await signer.sendTransaction(call)];
  },
};
const facilitator = registerExactEvmScheme(new x402Facilitator(), { signer, networks: network })
  .register(network, new UptoFacilitator(signer))
  .registerExtension({ key: "eip2612GasSponsoring" })
  .registerExtension({ key: "erc20ApprovalGasSponsoring", signer });

function route(scheme, amount, extra = {}, extension) {
  const accepts = { scheme, network, payTo, maxTimeoutSeconds: 300, price: { asset, amount, extra: { ...domain, ...extra } } };
  return { accepts, extensions: extension && { [extension]: { info: { version: "1" } } } };
}
const byPermit2 = { assetTransferMethod: "permit2" };
// Given no facilitator, the server would use a hosted one.
const schemes = new x402ResourceServer(facilitator).register(network, new ExactEvmScheme()).register(network, new UptoEvmScheme());
const shop = new x402HTTPResourceServer(schemes, {
  "GET /exact": route("exact", "10000"),
  "GET /permit": route("exact", "100000000", byPermit2, "eip2612GasSponsoring"),
  "GET /approve": route("exact", "50000000", byPermit2, "erc20ApprovalGasSponsoring"),
  "GET /upto": route("upto", "5000000"),
  "GET /drain": route("exact", "9000000000"),
  "GET /drain-upto": route("upto", "9000000000"),
});
await shop.initialize();

async function sell(request, url) {
  const adapter = {
    getHeader: (name) => request.headers[name.toLowerCase()],
    getMethod: () => request.method,
    getPath: () => request.url,
    getUrl: () => url,
    getAcceptHeader: () => "application/json",
    getUserAgent: () => "",
  };
  const order = await shop.processHTTPRequest({ adapter, path: request.url, method: request.method });
  if (order.type !== "payment-verified") return order.response;
  const used = order.paymentRequirements.scheme === "upto" ? { amount: "1500000" } : undefined;
  const receipt = await shop.processSettlement(order.paymentPayload, order.paymentRequirements, order.declaredExtensions, undefined, used);
  return { status: receipt.success ? 200 : 402, headers: receipt.headers, body: receipt.errorReason };
}

// x402's server speaks only version 2, so the quote of version 1 is written here. Its facilitator knows both.
async function sellByVersion1(request, resource) {
  const offer = {
    scheme: "exact", network: "ethereum", maxAmountRequired: "20000", asset, payTo, maxTimeoutSeconds: 300,
    resource, description: "", mimeType: "application/json", extra: domain,
  };
  const header = request.headers["x-payment"];
  if (!header) return { status: 402, body: { x402Version: 1, accepts: [offer] } };
  const receipt = await facilitator.settle(JSON.parse(atob(header)), offer);
  return { status: receipt.success ? 200 : 402, body: receipt.errorReason };
}

const server = createServer(async (request, response) => {
  const url = `http://${request.headers.host}${request.url}`;
  const { status, headers, body } = await (request.url === "/v1" ? sellByVersion1 : sell)(request, url);
  response.writeHead(status, headers).end(JSON.stringify(body));
});
server.listen(0, "127.0.0.1", () => console.log(`selling at http://127.0.0.1:${server.address().port}`));
