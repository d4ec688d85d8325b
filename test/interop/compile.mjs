// Compiles the Solidity files of a folder into one JSON file of runtime code by contract name.
// With --creation it writes creation code instead, and optimises less, to be quick.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import solc from "solc";

const [folder, target, flag] = process.argv.slice(2);
const creation = flag === "--creation";
const form = creation ? "bytecode" : "deployedBytecode";
// Morpho pins an older compiler than the one that is installed.
const unpinned = (source) => source.replace("pragma solidity 0.8.", "pragma solidity ^0.8.");
const fromPackage = (path) => ({ contents: unpinned(readFileSync(new URL(`node_modules/${path}`, import.meta.url), "utf8")) });
const files = readdirSync(folder).filter((name) => name.endsWith(".sol")).sort();
const output = JSON.parse(solc.compile(JSON.stringify({
  language: "Solidity",
  sources: Object.fromEntries(files.map((name) => [name, { content: readFileSync(join(folder, name), "utf8") }])),
  settings: {
    evmVersion: "cancun",
    optimizer: { enabled: true, runs: 1 },
    viaIR: !creation,
    metadata: { appendCBOR: false }, // so that a comment does not change the code
    outputSelection: { "*": { "*": [`evm.${form}.object`] } },
  },
}), { import: fromPackage }));

for (const problem of output.errors ?? []) {
  console.error(problem.formattedMessage);
  if (problem.severity === "error") process.exit(1);
}
const names = files
  .flatMap((file) => Object.entries(output.contracts[file] ?? {}))
  .filter(([, contract]) => contract.evm[form].object !== "")
  .map(([name]) => name);
const repeated = names.find((name, i) => names.indexOf(name) !== i);
if (repeated) throw new Error(`two files in ${folder} have a contract named ${repeated}; rename one`);
const code = Object.values(output.contracts)
  .flatMap(Object.entries)
  .map(([name, contract]) => [name, "0x" + contract.evm[form].object])
  .filter(([, hex]) => hex !== "0x")
  .sort();
writeFileSync(target, JSON.stringify(Object.fromEntries(code), null, 2) + "\n");
