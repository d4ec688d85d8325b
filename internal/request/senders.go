package request

import (
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json/jsontext"
)

// senderNames are what builders call the account that a request is for.
var senderNames = []string{
	"from", "fromAddress", "sender", "senderAddress", "account", "accountAddress", "wallet", "walletAddress",
	"signer", "user", "userAddress", "taker", "safe", "safeAddress",
}

// senderRemark is a member that was passed over, and names an account.
type senderRemark struct {
	field   string
	address common.Address
}

// readSenderRemark looks at a member beside a wrapper. A file of Safe's Transaction Builder says there which Safe it is for.
func (p *parser) readSenderRemark(o *object, name string, remark jsontext.Value) {
	meta := peek(remark)
	if safe, err := asAddress(meta.members["createdFromSafeAddress"]); err == nil {
		p.nameSender(o, fieldName(name)+".createdFromSafeAddress", safe)
	} else if meta.hasLike("txBuilderVersion", "createdFromSafeAddress") {
		p.senderRemarks = append(p.senderRemarks, senderRemark{field: o.path + fieldName(name)})
	}
	for _, address := range accountsIn(name, remark, maxWrappers) {
		p.senderRemarks = append(p.senderRemarks, senderRemark{o.path + fieldName(name), address})
	}
}

func accountsIn(name string, value jsontext.Value, depth int) (accounts []common.Address) {
	if address, err := asAddress(value); err == nil && isLike(name, senderNames...) {
		return []common.Address{address}
	}
	if depth == 0 || value.Kind() != '{' {
		return nil
	}
	members := peek(value).members
	for _, inner := range slices.Sorted(maps.Keys(members)) {
		accounts = append(accounts, accountsIn(inner, members[inner], depth-1)...)
	}
	return accounts
}

// settleSender gives a request that names no sender the caller's wallet, unless the request speaks of another account.
func (p *parser) settleSender(root *object, in Context) {
	if Wallet(p.Subject) != nil {
		return
	}
	p.Subject.From = in.Policy.OnlyWallet(p.Subject.ChainID)
	if in.Wallet != "" {
		wallet, err := Address(in.Wallet)
		if err != nil {
			root.fail("--wallet", err)
		}
		p.Subject.From = &wallet
	}
	if p.Subject.From == nil {
		return
	}
	for _, remark := range p.senderRemarks {
		if remark.address != *p.Subject.From {
			root.failf("from", "it is missing, and %s says that the request is for another account, so none is assumed", remark.field)
		}
	}
}
