package chain

import "time"

// bundlerTimeout is longer than a node's, because a bundler simulates an operation several times before it answers.
const bundlerTimeout = 15 * time.Second

// NewBundlers makes a client for the bundler of each network that has one.
func NewBundlers(networks Networks) Clients {
	clients := Clients{}
	for _, network := range networks {
		if network.Bundler != "" {
			clients[network.ID] = NewBundler(network)
		}
	}
	return clients
}

// NewBundler makes a client whose only endpoint is a network's bundler. It sends no batches, which ERC-7769 does not ask a bundler to take.
func NewBundler(network *Network) *Client {
	alone := *network
	alone.Endpoints = []Endpoint{{Label: network.BundlerKey(), URL: network.Bundler, Batch: 1, Timeout: bundlerTimeout}}
	return NewClient(&alone)
}

// BundlerKey is the setting that names the network's bundler. Messages show it in place of the URL.
func (n *Network) BundlerKey() string { return "chains." + n.Name + ".bundler" }
