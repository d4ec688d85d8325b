# One agent's wallet on Base. Put in your own addresses, and save this as
# clearwatch.yaml in the home. docs/reference/configuration.md has every key.

chains:
  base: {}              # read through $BASE_RPC_URL if it is set, else a public endpoint
  ethereum: {}          # attestations are read on these two
  sepolia: {}

wallets:
  - name: agent
    address: "0x1111111111111111111111111111111111111111"
    chains: [base]
    limits:             # past per_request or per_day it waits for you; past hard_cap it is refused
      - {asset: usd, per_request: "100", per_day: "500", per_week: "2000", hard_cap: "2000"}   # loss, over all priced assets

policy:
  fees: [{chains: [base], max: "0.002", per_day: "0.01"}]   # for one request, and for 24 hours

# Without a target, an alert waits in the console for someone to look.
# notify:
#   - {kind: telegram, token: "${BOT_TOKEN}", chat: 123456789}

# clearwatch-signer needs the gate. An agent that signs for itself gets http://agent:TOKEN@127.0.0.1:7730/rpc/base as its only node.
gate: {enabled: true}

# These are the defaults. With verdicts: 365d, older verdicts are dropped too, once nothing needs them.
retention: {dry_runs: 7d, verdicts: forever}
