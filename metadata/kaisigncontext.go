package metadata

import (
	"cmp"
)

// upgradeContext gathers the many ways to name a contract into "deployments".
func upgradeContext(root *node) {
	context := cmp.Or(root.get("context", "contract"), root.get("context", "eip712"))
	about := root.object("metadata")
	about.set("contractName", cmp.Or(about.get("contractName"), context.get("name")))
	if context.get("symbol") != nil && about.get("token") == nil {
		about.object("token").
			set("ticker", context.get("symbol")).
			set("decimals", context.get("decimals"))
	}

	deployments := gatherDeployments(context)
	domain := context.get("domain")
	if domain.get("verifyingContract").text() == "*" {
		domain.set("verifyingContract", nil)
	}
	if deployments == nil {
		return
	}
	// Beside deployments, the domain's own chain and contract are only one more of them.
	if domain.get("chainId") != nil && domain.get("verifyingContract") != nil {
		deployments = append(deployments, newDeployment(domain.get("chainId"), domain.get("verifyingContract")))
		domain.set("chainId", nil)
		domain.set("verifyingContract", nil)
	}
	context.set("deployments", newArray(deployments...))
}

// gatherDeployments reads a context's own address, and its deployments as a list or as an object.
func gatherDeployments(context *node) (deployments []*node) {
	stated := context.get("deployments")
	if context.get("address") != nil && (context.get("chainId") != nil || stated == nil) {
		deployments = append(deployments, newDeployment(context.get("chainId"), context.get("address")))
	}
	if stated.isArray() {
		for _, entry := range stated.items {
			address := cmp.Or(entry.get("address"), entry.get("verifyingContract"))
			deployments = append(deployments, newDeployment(entry.get("chainId"), address))
		}
	}
	for key, entry := range stated.all() {
		deployments = append(deployments, keyedDeployment(key, entry))
	}
	return deployments
}

// keyedDeployment reads a member of an object of deployments. Its key is a network's name, a chain id or an address.
func keyedDeployment(key string, entry *node) *node {
	switch {
	case entry.isObject():
		return newDeployment(cmp.Or(entry.get("chainId"), newText(key)), cmp.Or(entry.get("address"), newText(key)))
	case parseConstant(key, addressValue).Valid():
		return newDeployment(entry, newText(key))
	}
	return newDeployment(newText(key), entry)
}

func newDeployment(chainID, address *node) *node {
	return newObject().set("chainId", chainID).set("address", address)
}
