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
	"signer", "user", "userAddress", "taker", "swapper", "safe", "safeAddress", "createdFromSafeAddress",
}

// senderRemark is a member that was passed over, and names an account.
type senderRemark struct {
	field   string
	address common.Address // zero if the member does not say which
}

// setSender takes the sender that a member states. All the members that state one must agree.
func (p *parser) setSender(obj *object, field string, from common.Address) {
	if p.Subject.From != nil && *p.Subject.From != from {
		obj.failf(field, "it disagrees with the request's own from")
	}
	p.Subject.From = &from
}

// readAccount reads the sender as viem names it: an address, or an account of which only the address says who signs.
func (p *parser) readAccount(obj *object) {
	asAccount := func(value jsontext.Value) (common.Address, error) {
		if address, isObject := peek(value).take("address"); isObject {
			return asAddress(address)
		}
		return asAddress(value)
	}
	if account := optional(obj, asAccount, "account"); account != nil {
		p.setSender(obj, "account", *account)
	}
}

// readSenderRemark notes the accounts that a member beside a wrapper names.
func (p *parser) readSenderRemark(obj *object, name string, remark jsontext.Value) {
	path := obj.path + fieldName(name)
	// A file of Safe's Transaction Builder that has lost its shape is still not for the caller's wallet.
	if peek(remark).hasLike("txBuilderVersion") {
		p.senderRemarks = append(p.senderRemarks, senderRemark{field: path})
	}
	for _, address := range accountsIn(name, remark, maxWrappers) {
		p.senderRemarks = append(p.senderRemarks, senderRemark{field: path, address: address})
	}
}

// accountsIn returns the addresses that a member, or any object inside it, gives under one of senderNames.
func accountsIn(name string, value jsontext.Value, depth int) (accounts []common.Address) {
	if address, err := asAddress(value); err == nil && isLike(name, senderNames...) {
		return []common.Address{address}
	}
	if depth == 0 || value.Kind() != jsontext.KindBeginObject {
		return nil
	}
	members := peek(value).members
	for _, inner := range slices.Sorted(maps.Keys(members)) {
		accounts = append(accounts, accountsIn(inner, members[inner], depth-1)...)
	}
	return accounts
}

// resolveSender gives a request that names no sender the caller's wallet, unless the request speaks of another account.
func (p *parser) resolveSender(root *object, context Context) {
	if Wallet(p.Subject) != nil {
		return
	}
	p.Subject.From = context.Policy.OnlyWallet(p.Subject.ChainID)
	if context.Wallet != "" {
		wallet, err := Address(context.Wallet)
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
