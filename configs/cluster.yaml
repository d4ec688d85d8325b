# The daemon on the NATS cluster of nats/server.conf; docs/operate/cluster.md has the steps.
# Its workers use nats/worker.yaml, whose chains and metadata must match these.

nats:
  url: ["tls://nats-1:4222", "tls://nats-2:4222", "tls://nats-3:4222"]
  tls: {ca: ca.pem}
  replicas: 3
  user: owner           # the stage queues
  password: "${NATS_OWNER_PASSWORD}"
  intents: {user: owner-intents, password: "${NATS_OWNER_PASSWORD}"}
  events: {user: owner-events, password: "${NATS_OWNER_PASSWORD}"}

chains:
  base: {rpc: ["${BASE_RPC_URL}"]}
  ethereum: {}          # attestations are read on these two
  sepolia: {}

metadata:
  registry: ./registry.tar.gz   # the same archive on every machine, so that all read the same descriptors

wallets:
  - name: agent
    address: "0x1111111111111111111111111111111111111111"
    chains: [base]
    limits: [{asset: USDC, per_request: "100", per_day: "500"}]
