# For the Dockerfile's image. Loopback inside a container reaches nobody, so listen
# on every address there, and publish the port on the host's loopback only.

listen: 0.0.0.0:7730
hosts: [clearwatch]     # the name under which other containers call this one

chains:
  base: {}
  ethereum: {}
  sepolia: {}

wallets:
  - name: agent
    address: "0x1111111111111111111111111111111111111111"
    chains: [base]
    limits: [{asset: USDC, per_request: "100", per_day: "500"}]
