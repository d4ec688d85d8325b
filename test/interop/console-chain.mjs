// The chain of the console's busy day: the real code of three tokens, and wallets that pick their own nonces and fees.
import { createClient, encodeAbiParameters, encodeFunctionData, http, keccak256, pad, parseAbi, parseEther, parseUnits, publicActions, toHex, walletActions } from "viem";
import { privateKeyToAccount } from "viem/accounts";

// Each token keeps its balances in the mapping at its slot. The recording has no supplies, by which an allowance counts as unlimited.
export const tokens = {
  USDC: { address: "0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48", decimals: 6, slot: 9n, supplySlot: 11n },
  USDT: { address: "0xdAC17F958D2ee523a2206206994597C13D831ec7", decimals: 6, slot: 2n, supplySlot: 1n },
  WETH: { address: "0xC02aaA39b223FE8D0A0e5C4F27eAD9083C756Cc2", decimals: 18, slot: 3n },
};

// These are Chainlink's feeds, and the prices that they are given.
const feeds = [
  ["0x5f4eC3Df9cbd43714FE2740f5E3616155c5b8419", "ETH / USD", "2500"],
  ["0x8fFfFfd4AfB6115b954Bd326cbe7B4BA576818f6", "USDC / USD", "1"],
  ["0x3E7d1eAB13ad0104d2750B8863b489D65364e32D", "USDT / USD", "1"],
];

const abi = parseAbi([
  "function transfer(address,uint256)", "function approve(address,uint256)", "function deposit(uint256,address)",
  "function balanceOf(address) view returns (uint256)", "function set(string,uint8,int256,uint256)",
]);

export const callOf = (to, functionName, ...args) => ({ to, data: encodeFunctionData({ abi, functionName, args }) });
export const units = (amount, symbol) => parseUnits(String(amount), tokens[symbol].decimals);
export const transfer = (amount, symbol, to) => callOf(tokens[symbol].address, "transfer", to, units(amount, symbol));

export function connect(url) {
  const client = createClient({ transport: http(url), pollingInterval: 20, cacheTime: 0 }).extend(publicActions).extend(walletActions);
  const rpc = (method, ...params) => client.request({ method, params });

  // holder gives an account that sends as a browser's wallet does: it takes the call, and chooses all else itself.
  function holder(key) {
    const account = privateKeyToAccount(key);
    const send = ({ to, data, value }, own) =>
      client.sendTransaction({ account, chain: null, to, data, value: BigInt(value ?? 0), maxPriorityFeePerGas: 1_234_567_890n, ...own });
    const mine = async (call, own) => client.waitForTransactionReceipt({ hash: await send(call, own) });
    return { account, address: account.address, send, mine };
  }

  async function fund(address, holdings) {
    await rpc("anvil_setBalance", address, toHex(parseEther("100")));
    for (const [symbol, amount] of Object.entries(holdings)) {
      const key = keccak256(encodeAbiParameters([{ type: "address" }, { type: "uint256" }], [address, tokens[symbol].slot]));
      await rpc("anvil_setStorageAt", tokens[symbol].address, key, pad(toHex(units(amount, symbol))));
    }
    await rpc("evm_mine");
  }

  async function setSupplies() {
    for (const symbol of ["USDC", "USDT"]) {
      await rpc("anvil_setStorageAt", tokens[symbol].address, pad(toHex(tokens[symbol].supplySlot)), pad(toHex(units(50e9, symbol))));
    }
  }

  async function placeFeeds(creationCode, deployer) {
    const code = await rpc("eth_call", { data: creationCode }, "latest");
    for (const [address, description, price] of feeds) {
      await rpc("anvil_setCode", address, code);
      await deployer.mine(callOf(address, "set", description, 8, parseUnits(price, 8), 0n));
    }
  }

  const balance = (symbol, address) => client.readContract({ address: tokens[symbol].address, abi, functionName: "balanceOf", args: [address] });
  return { client, rpc, holder, fund, setSupplies, placeFeeds, balance };
}
