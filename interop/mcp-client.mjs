// An agent made of software that we did not write: the official MCP client, jose
// and canonicalize. It reads one tool call a line, verifies every proof on the
// result, and prints the result's JSON. Any failure ends it.
//
//   node mcp-client.mjs stdio COMMAND [ARG...]
//   node mcp-client.mjs http URL TOKEN
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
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

const [kind, target, ...rest] = process.argv.slice(2);
const client = new Client({ name: "interop", version: "1" });
await client.connect(kind === "stdio"
  ? new StdioClientTransport({ command: target, args: rest, env: process.env })
  : new StreamableHTTPClientTransport(new URL(target), { requestInit: { headers: { Authorization: `Bearer ${rest[0]}` } } }));
const listed = (await client.listTools()).tools.map((tool) => tool.name);

for await (const line of createInterface({ input: process.stdin })) {
  const call = JSON.parse(line);
  assert.ok(listed.includes(call.name));
  const result = await client.callTool(call);
  assert.deepEqual(result._meta.proof, result._meta["org.kya-os/response-proof"]);
  await verify(result._meta.proof, { method: call.name, params: call.arguments }, result.content);

  const answer = JSON.parse(result.content[0].text);
  if (call.name === "get_verdict" && !result.isError) {
    const { proof, ...unsigned } = answer;
    await verify(proof, answer.subject, unsigned);
  }
  console.log(JSON.stringify(answer));
}
await client.close();
