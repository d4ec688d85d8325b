// Prints every verdict that the guard signed. Its consumer is durable, so it
// goes on where it stopped, and misses nothing while it is down.
//
//   node subscriber.mjs
import { verifyVerdict } from "@clearwatch/client";
import { AckPolicy, jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";

const { NATS_URL = "nats://127.0.0.1:4222", CLEARWATCH_TOKEN, CLEARWATCH_DID } = process.env;
if (!(CLEARWATCH_TOKEN && CLEARWATCH_DID)) {
  console.error("Set CLEARWATCH_TOKEN to the subscriber's token, and CLEARWATCH_DID.");
  process.exit(2);
}

const nats = await connect({ servers: NATS_URL, user: "subscriber", pass: CLEARWATCH_TOKEN, maxReconnectAttempts: -1 });
const manager = await jetstreamManager(nats);
await manager.consumers.add("VERDICTS", { durable_name: "example", ack_policy: AckPolicy.Explicit });
const consumer = await manager.jetstream().consumers.get("VERDICTS", "example");

for await (const message of await consumer.consume()) {
  try {
    const verdict = verifyVerdict(message.json(), CLEARWATCH_DID);
    console.log(verdict.id, verdict.decision, verdict.summary); // one can come twice, so go by its id
  } catch (error) {
    console.error(`Skipped message ${message.seq}: ${error.message}`);
  }
  message.ack();
}
