// An agent's day with ethers, given nothing but the signer's URL. It throws at the first thing that goes wrong.
import assert from "node:assert/strict";
import { Contract, JsonRpcProvider, MaxUint256, parseEther, verifyMessage, verifyTypedData } from "ethers";

const [url, friend, stranger, wrapped] = process.argv.slice(2);
const provider = new JsonRpcProvider(url, undefined, { pollingInterval: 50, cacheTimeout: -1 });
const signer = await provider.getSigner();
const mined = async (tx) => assert.equal((await tx.wait()).status, 1);
const pay = { to: friend, value: parseEther("1") };
const weth = new Contract(wrapped, ["function deposit() payable", "function approve(address,uint256)"], signer);

await Promise.all([signer.sendTransaction(pay).then(mined), signer.sendTransaction({ ...pay, type: 0 }).then(mined)]);
await mined(await provider.broadcastTransaction(await signer.signTransaction(pay)));
await mined(await weth.deposit({ value: 3n }));

assert.equal(verifyMessage("Good morning", await signer.signMessage("Good morning")), signer.address);
const vote = [{ name: "ballot", chainId: 1337 }, { Vote: [{ name: "choice", type: "uint8" }] }, { choice: 2 }];
assert.equal(verifyTypedData(...vote, await signer.signTypedData(...vote)), signer.address);

await assert.rejects(weth.approve(stranger, MaxUint256), (error) => error.error.code === -32003 && /verdict \S+ is reject/.test(error.error.message));
provider.destroy();
