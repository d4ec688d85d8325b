package mempool

// RunAs is Run, told whether to treat the node as a public endpoint. So a test needs none but its own node.
var RunAs = run
