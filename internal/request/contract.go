package request

import "github.com/ethereum/go-ethereum/common"

// Contract names a contract on a configured chain.
type Contract struct {
	ChainID uint64
	Address common.Address
}

// ParseContract reads a Contract. Its chain is found as a request's is.
func ParseContract(input []byte, context Context) (Contract, error) {
	obj, err := parseObject(input)
	if err != nil {
		return Contract{}, err
	}
	contract := readContract(obj, context)
	return contract, obj.err()
}

func readContract(obj *object, context Context) Contract {
	namedChain := readChain(obj, context.Chains)
	address := required(obj, asAddress, "contractAddress", "address", "to")
	obj.finish()
	return Contract{ChainID: context.resolveChain(obj, namedChain), Address: address}
}

// FunctionQuery asks for some of a contract's functions. A zero field allows any.
type FunctionQuery struct {
	Contract
	Name     string
	Selector []byte
}

// ParseFunctionQuery reads a FunctionQuery.
func ParseFunctionQuery(input []byte, context Context) (FunctionQuery, error) {
	obj, err := parseObject(input)
	if err != nil {
		return FunctionQuery{}, err
	}
	query := FunctionQuery{
		Name:     orZero(optional(obj, asString, "functionName")),
		Selector: orZero(optional(obj, asBytes, "selector")),
	}
	if query.Selector != nil && len(query.Selector) != 4 {
		obj.failf("selector", "it has %d bytes, not 4", len(query.Selector))
	}
	query.Contract = readContract(obj, context)
	return query, obj.err()
}
