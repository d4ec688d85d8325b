# A worker for the daemon of ../cluster.yaml:
#
#   clearwatch run --roles verify,decode,simulate --config worker.yaml
#
# It needs no wallets or policy: it takes the daemon's.

nats:
  url: ["tls://nats-1:4222", "tls://nats-2:4222", "tls://nats-3:4222"]
  tls: {ca: ca.pem}
  user: worker
  password: "${NATS_WORKER_PASSWORD}"

chains:                 # the daemon's, though the nodes may be others
  base: {rpc: ["${BASE_RPC_URL}"]}
  ethereum: {}
  sepolia: {}

metadata:
  registry: ./registry.tar.gz
