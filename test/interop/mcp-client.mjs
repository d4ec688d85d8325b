// An agent made of software that we did not write: the official MCP client, jose
// and canonicalize. It reads one tool call a line, verifies every proof on the
// result, and prints the result's JSON. Any failure ends it. In place of a tool,
// a line may name tools/list, resources/list or resources/read.
//
//   node mcp-client.mjs stdio COMMAND [ARG...]
//   node mcp-client.mjs http|sse URL TOKEN
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import canonicalize from "canonicalize";
import { compactVerify, importJWK } from "jose";

const hash = (value) => "sha256:" + createHash("sha256").update(canonicalize(value)).digest("hex");

function keyOf(did) {
  const alphabet = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";
  const number = [...did.replace("did:key:z", "")].reduce((n, digit) => n * 58n + BigInt(alphabet.indexOf(digit)), 0n);
  const hex = number.toString(16);
  assert.ok(hex.startsWith("ed01"));
  return importJWK({ kty: "OKP", crv: "Ed25519", x: Buffer.from(hex.slice(4), "hex").toString("base64url") }, "EdDSA");
}

async function verify({ jws, meta }, request, response) {
  const { payload, protectedHeader } = await compactVerify(jws, await keyOf(meta.did));
  const { did, kid, audience, ...claims } = meta;
  assert.deepEqual(protectedHeader, { alg: "EdDSA", kid });
  assert.equal(Buffer.from(payload).toString(), canonicalize({ ...claims, aud: audience, iss: did, sub: did }));
  assert.equal(meta.requestHash, hash(request));
  assert.equal(meta.responseHash, hash(response));
}

async function verifyVerdict({ proof, ...unsigned }) {
  await verify(proof, unsigned.subject, unsigned);
}

const [kind, target, ...rest] = process.argv.slice(2);
const client = new Client({ name: "interop", version: "1" });
const OverHTTP = kind === "sse" ? SSEClientTransport : StreamableHTTPClientTransport;
await client.connect(kind === "stdio"
  ? new StdioClientTransport({ command: target, args: rest, env: process.env })
  : new OverHTTP(new URL(target), { requestInit: { headers: { Authorization: `Bearer ${rest[0]}` } } }));
const listed = (await client.listTools()).tools.map((tool) => tool.name);

const methods = {
  "tools/list": () => client.listTools(),
  "resources/list": () => client.listResources(),
  async "resources/read"(params) {
    const verdict = JSON.parse((await client.readResource(params)).contents[0].text);
    await verifyVerdict(verdict);
    return verdict;
  },
};

async function callTool(call) {
  assert.ok(listed.includes(call.name));
  const result = await client.callTool(call);
  assert.deepEqual(result._meta.proof, result._meta["org.kya-os/response-proof"]);
  const covered = Object.fromEntries(Object.entries(call.arguments).filter(([name]) => !name.startsWith("_kyaos")));
  await verify(result._meta.proof, { method: call.name, params: covered }, result.content);

  const { text } = result.content[0];
  if (call.name === "get_verdict" && !result.isError) await verifyVerdict(JSON.parse(text));
  return text;
}

for await (const line of createInterface({ input: process.stdin })) {
  const call = JSON.parse(line);
  console.log(call.name in methods ? JSON.stringify(await methods[call.name](call.arguments)) : await callTool(call));
}
await client.close();
