# A Safe on Ethereum and Base, whose proposals are judged before its owners sign.
# Put in your own addresses, and set the three variables below and SAFE_API_KEY.

chains:
  ethereum: {rpc: ["${ETH_RPC_URL}"]}
  base: {rpc: ["${BASE_RPC_URL}"]}
  sepolia: {}           # attestations are read here too

safes:
  - name: treasury
    address: "0x2222222222222222222222222222222222222222"
    chains: [ethereum, base]
    poll: 1m
    limits:             # on each chain, separately
      - {asset: USDC, per_request: "50000", per_day: "100000", hard_cap: "500000"}
      - {asset: native, per_request: "10", per_day: "25"}

trusted:                # a wide grant: see docs/operate/policy.md
  - {name: payroll, address: "0x3333333333333333333333333333333333333333", chains: [base]}

notify:
  - {kind: slack, url: "${SLACK_HOOK}"}
