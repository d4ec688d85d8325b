package request

import "github.com/ethereum/go-ethereum/common"

// Contract names a contract on a configured chain.
type Contract struct {
	ChainID uint64
	Address common.Address
}

// ParseContract reads one. Its chain is found as a request's is.
func ParseContract(input []byte, c Context) (Contract, error) {
	o, err := parseObject(input)
	if err != nil {
		return Contract{}, err
	}
	p := parser{chains: c.Chains}
	p.chain = optional(o, p.asChain, chainNames...)
	address := required(o, asAddress, "contractAddress", "address", "to")
	o.finish()
	p.settleChain(o, c.Chain)
	return Contract{p.Subject.ChainID, address}, *o.err
}
