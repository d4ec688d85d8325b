// Uses the guard as an A2A agent would, knowing only its address and a token.
// Arguments: the URL, the token, then "data" or "text" with a request, or "task" with an id.
import { Role, Task } from "@a2a-js/sdk";
import { ClientFactory } from "@a2a-js/sdk/client";

const [url, token, kind, input] = process.argv.slice(2);
const client = await new ClientFactory().createFromUrl(url);
const options = { serviceParameters: { Authorization: `Bearer ${token}` } };
const content = () => ({ $case: kind, value: kind === "data" ? JSON.parse(input) : input });
const task = await (kind === "task"
  ? client.getTask({ id: input }, options)
  : client.sendMessage({ message: { messageId: crypto.randomUUID(), role: Role.ROLE_USER, parts: [{ content: content() }] } }, options));
console.log(JSON.stringify(Task.toJSON(task)));
