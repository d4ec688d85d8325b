// Renders calls with @ethereum-sourcify/clear-signing, for main.go to compare.
// It reads {root, seconds, chains, calls} on stdin and writes {rate, rendered}.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { format } from "@ethereum-sourcify/clear-signing";

const { root, seconds, chains, calls } = JSON.parse(readFileSync(0, "utf8"));

// The library caches nothing, but takes any resolver: this one keeps parsed files.
const files = new Map();
function read(path) {
  if (!files.has(path)) files.set(path, JSON.parse(readFileSync(join(root, path), "utf8")));
  return files.get(path);
}
const resolver = {
  index: { calldataIndex: read("index.calldata.json"), typedDataIndex: {} },
  fetchDescriptor: async (path) => read(path),
};

function options({ dataProvider: given = {} }) {
  const byAddress = (entries = {}, wrap) => {
    const answers = new Map(Object.entries(entries).map(([address, value]) => [address.toLowerCase(), wrap(value)]));
    return (address) => answers.get(address.toLowerCase()) ?? null;
  };
  const named = (name) => ({ name, typeMatch: true });
  const token = byAddress(given.tokens, (info) => info);
  const local = byAddress(given.addressNames, named);
  const ens = byAddress(given.ensNames, named);
  const collection = byAddress(given.nftCollectionNames, named);
  return {
    descriptorResolverOptions: { type: "custom", resolver },
    externalDataProvider: {
      resolveToken: async (_, address) => token(address),
      resolveLocalName: async (address) => local(address),
      resolveEnsName: async (address) => ens(address),
      resolveNftCollectionName: async (_, address) => collection(address),
      resolveBlockTimestamp: async (_, height) => given.blockTimestamps?.[height] ? { timestamp: given.blockTimestamps[height] } : null,
      resolveChainInfo: async (id) =>
        chains[id] ? { name: chains[id].Name, nativeCurrency: { name: chains[id].Coin, symbol: chains[id].Coin, decimals: 18 } } : null,
    },
  };
}

// shape turns the library's model into that of the cases.
function shape(model) {
  const flatten = (field) => {
    if (field.fields) return field.fields.flatMap(flatten);
    const inner = field.embeddedCalldata?.display;
    return { label: field.label, value: inner?.fields ? { ...shape(inner), interpolatedIntent: undefined } : field.value };
  };
  const { intent, interpolatedIntent, metadata, fields = [] } = model;
  return { intent, interpolatedIntent, owner: metadata?.owner, fields: fields.flatMap(flatten) };
}

const work = calls.map(({ file, chainId, from, to, value, data }) => [
  { chainId, from: from ?? undefined, to, value: BigInt(value), data },
  options(read(file)),
]);

async function rate() {
  const start = performance.now();
  let done = 0;
  do {
    for (const [tx, opts] of work) await format(tx, opts);
    done += work.length;
  } while (performance.now() - start < seconds * 1000);
  return done / ((performance.now() - start) / 1000);
}

const rendered = [];
for (const [tx, opts] of work) rendered.push(shape(await format(tx, opts)));
await rate(); // warms the compiler
console.log(JSON.stringify({ rate: await rate(), rendered }));
