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
	contract := readContract(o, c)
	return contract, *o.err
}

func readContract(o *object, c Context) Contract {
	p := parser{chains: c.Chains}
	p.chain = optional(o, p.asChain, chainNames...)
	address := required(o, asAddress, "contractAddress", "address", "to")
	o.finish()
	p.settleChain(o, c.Chain)
	return Contract{p.Subject.ChainID, address}
}

// FunctionQuery asks for some of a contract's functions. A zero field allows any.
type FunctionQuery struct {
	Contract
	Name     string
	Selector []byte
}

// ParseFunctionQuery reads one.
func ParseFunctionQuery(input []byte, c Context) (FunctionQuery, error) {
	o, err := parseObject(input)
	if err != nil {
		return FunctionQuery{}, err
	}
	query := FunctionQuery{Name: orZero(optional(o, asString, "functionName")), Selector: orZero(optional(o, asBytes, "selector"))}
	if query.Selector != nil && len(query.Selector) != 4 {
		o.failf("selector", "it has %d bytes, not 4", len(query.Selector))
	}
	query.Contract = readContract(o, c)
	return query, *o.err
}
