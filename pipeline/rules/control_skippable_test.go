package rules

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

func init() {
	present := common.Address{0xd1}
	unsigned := verdict.Authorization{Address: common.Address{0xd2}}
	signed := verdict.Authorization{Address: unsigned.Address, Signer: &common.Address{0xd3}}
	addTable(skippableDelegations, []row{
		{name: "an unsigned new delegate", job: "buy-token", change: asSelfCall(present, unsigned), want: review(stateDependentOutcome)},
		{name: "a signed one", job: "buy-token", change: asSelfCall(present, signed)},
		{name: "the present delegate again", job: "buy-token", change: asSelfCall(unsigned.Address, unsigned)},
	})
}

func asSelfCall(presentDelegate common.Address, authorization verdict.Authorization) change {
	return func(in *Input) {
		wallet := *in.Subject.From
		account := in.Accounts[wallet]
		account.Proxy = &verdict.Proxy{Pattern: verdict.DelegatedKey, Implementation: presentDelegate}
		in.Accounts[wallet] = account
		in.Subject.To = &wallet
		in.Subject.AuthorizationList = []verdict.Authorization{authorization}
	}
}
