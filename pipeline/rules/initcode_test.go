package rules

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/verdict"
)

func init() {
	factory := common.Address{0xfa}.Bytes()
	marker := userop.Marker7702.Bytes()
	setUp := append(userop.Marker7702.Bytes(), 1)
	addTable(unreadSetUp, []row{
		{name: "a set-up", job: "buy-token", change: asOperation(userop.V08, setUp), want: review(metadataUntrusted)},
		{name: "only a delegate", job: "buy-token", change: asOperation(userop.V08, marker)},
		{name: "a factory's data", job: "buy-token", change: asOperation(userop.V08, append(common.Address{0xfa}.Bytes(), 1))},
	})
	addTable(skippableInitCode, []row{
		{name: "a factory on 0.9", job: "buy-token", change: asOperation(userop.V09, factory), want: review(stateDependentOutcome)},
		{name: "a factory on 0.8", job: "buy-token", change: asOperation(userop.V08, factory)},
		{name: "no init code on 0.9", job: "buy-token", change: asOperation(userop.V09, nil)},
		{name: "a set-up on 0.9", job: "buy-token", change: asOperation(userop.V09, setUp), want: review(stateDependentOutcome)},
		{name: "only a delegate on 0.9", job: "buy-token", change: asOperation(userop.V09, marker)},
	})
}

func asOperation(version chain.Role, initCode []byte) change {
	return func(in *Input) {
		in.Versions.EntryPoint = version
		in.Subject.UserOperation = &verdict.UserOperation{InitCode: initCode}
	}
}
