package verdict

import (
	"github.com/ethereum/go-ethereum/common"
)

// Code is what runs when a contract is called.
type Code struct {
	Hash           common.Hash    `json:"codeHash,omitzero"`
	Implementation common.Address `json:"implementation,omitzero"`
}

// Code returns what runs when the account is called.
func (a Account) Code() Code {
	var code Code
	if a.CodeHash != nil {
		code.Hash = *a.CodeHash
	}
	if a.Proxy != nil {
		code.Implementation = a.Proxy.Implementation
	}
	return code
}

// Since puts into words how the code differs from an earlier one.
func (c Code) Since(earlier Code) string {
	if c.Implementation == earlier.Implementation {
		return "its own code has changed"
	}
	return "its implementation has changed from " + earlier.implementationName() + " to " + c.implementationName()
}

func (c Code) implementationName() string {
	if c.Implementation == (common.Address{}) {
		return "none"
	}
	return c.Implementation.Hex()
}
