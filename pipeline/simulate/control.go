package simulate

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/internal/protocols"
	"github.com/clearwatch/clearwatch/internal/protocols/ownership"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

var (
	proxySlots = map[common.Hash]verdict.ControlKind{
		chain.ImplementationSlot: verdict.Implementation, chain.ZeppelinSlot: verdict.Implementation, chain.BeaconSlot: verdict.Beacon,
		chain.AdminSlot: verdict.ProxyAdmin, chain.ZeppelinAdminSlot: verdict.ProxyAdmin,
	}
	safeSlots = map[common.Hash]verdict.ControlKind{
		safe.SingletonSlot: verdict.Singleton, safe.GuardSlot: verdict.Guard,
		safe.ModuleGuardSlot: verdict.ModuleGuard, safe.FallbackHandlerSlot: verdict.FallbackHandler,
	}
	safeLists = map[common.Hash]verdict.ControlKind{safe.OwnersSlot: verdict.SafeOwner, safe.ModulesSlot: verdict.Module}

	ownershipTopics = []common.Hash{topic("OwnershipTransferred(address,address)"), topic("OwnershipTransferStarted(address,address)")}
	roleGranted     = topic("RoleGranted(bytes32,address,address)")
)

// ownersToRead asks for the owner of each contract that overwrote one of our addresses, or may have unseen.
func (s *simulation) ownersToRead(run *run, accounts []common.Address) (queries []chain.Query) {
	for _, contract := range run.named {
		queries = append(queries, chain.NewQuery(contract, "owner()"))
	}
	for _, contract := range slices.SortedFunc(maps.Keys(run.writes), common.Address.Cmp) {
		for _, w := range run.writes[contract] {
			if slices.ContainsFunc(accounts, func(account common.Address) bool { return bytes.Contains(w.before[:], account[:]) }) {
				queries = append(queries, chain.NewQuery(contract, "owner()"))
				break
			}
		}
	}
	return queries
}

// observe finds changes of control, and what the actors really ordered. It reads
// storage where it can, since a delegatecall can change anything without a log.
func (s *simulation) observe(ctx context.Context, run *run, owners []chain.Query, answers comparison, result *job.Simulation) error {
	created := map[common.Address]bool{}
	for _, f := range run.calls {
		created[f.To] = created[f.To] || f.creates()
	}
	var controls []verdict.Control
	for _, contract := range slices.SortedFunc(maps.Keys(run.writes), common.Address.Cmp) {
		found, err := s.storageControls(ctx, run, contract)
		if err != nil {
			return err
		}
		controls = append(controls, found...)
	}
	for _, query := range owners {
		if before, after := answers.before[query].Address(), answers.after[query].Address(); before != after && s.watches(before) {
			controls = append(controls, verdict.Control{Account: query.To, Kind: verdict.Owner, Party: after})
		}
	}
	for _, log := range run.logs {
		if len(log.Topics) == 3 && slices.Contains(ownershipTopics, log.Topics[0]) && s.watches(log.party(1)) {
			controls = append(controls, verdict.Control{Account: log.Address, Kind: verdict.Owner, Party: log.party(2)})
		}
		if log.is(roleGranted, 4) && ownership.IsAdminRole(log.Topics[1]) && s.watches(log.party(3)) {
			controls = append(controls, verdict.Control{Account: log.Address, Kind: verdict.AdminRole, Party: log.party(2)})
		}
	}
	if err := s.observeCalls(ctx, run, created, result); err != nil {
		return err
	}
	for _, control := range slices.Concat(controls, result.Seen.Controls, s.job.Meaning.Controls) {
		if !created[control.Account] && !slices.ContainsFunc(result.Control, control.SameChange) {
			result.Control = append(result.Control, control)
		}
	}
	return nil
}

// safeAt returns the singleton of a Safe, or the zero address for any other account.
func (s *simulation) safeAt(ctx context.Context, address common.Address) (singleton common.Address, err error) {
	if account := s.job.Accounts[address]; account.IsSafeProxy() {
		return account.Proxy.Implementation, nil
	}
	// One that the operator lists as a Safe counts whatever its proxy, even if the request does not name it.
	listed, _ := s.policy.Wallets.Find(s.subject.ChainID, address)
	account, err := s.state.Account(ctx, address)
	if err != nil || !listed.Safe && !safe.IsProxy(account.CodeHash) {
		return singleton, err
	}
	word, err := s.state.Storage(ctx, chain.Slot{Address: address, Key: safe.SingletonSlot})
	return common.BytesToAddress(word[:]), err
}

func (s *simulation) storageControls(ctx context.Context, run *run, contract common.Address) (controls []verdict.Control, err error) {
	singleton, err := s.safeAt(ctx, contract)
	isSafe, threshold := singleton != common.Address{}, common.Hash{}
	if w, written := run.writes[contract][safe.ThresholdSlot]; written {
		threshold = w.after
	} else if isSafe && err == nil {
		threshold, err = s.state.Storage(ctx, chain.Slot{Address: contract, Key: safe.ThresholdSlot})
	}
	for _, slot := range slices.SortedFunc(maps.Keys(run.writes[contract]), common.Hash.Cmp) {
		w, preimage := run.writes[contract][slot], run.preimages[slot]
		control := verdict.Control{Account: contract, Kind: proxySlots[slot], Party: common.BytesToAddress(w.after[:])}
		switch {
		case !isSafe || control.Kind != "":
		case slot == safe.ThresholdSlot:
			control.Kind, control.Party = verdict.Threshold, common.Address{}
		case len(preimage) == 64 && (w.before == common.Hash{}) != (w.after == common.Hash{}):
			// An entry counts whether or not it is linked, so getOwners could miss it.
			control.Party, control.Removed = common.BytesToAddress(preimage[:32]), w.after == common.Hash{}
			if control.Party != safe.Sentinel {
				control.Kind = safeLists[common.Hash(preimage[32:])]
			}
		default:
			control.Kind = safeSlots[slot]
		}
		if control.Kind == verdict.SafeOwner || control.Kind == verdict.Threshold {
			control.Threshold = min(threshold.Big().Uint64(), 1<<32)
		}
		if control.Kind != "" {
			controls = append(controls, control)
		}
	}
	return controls, err
}

var transferSelector = chain.Selector("transfer(address,uint256)")

// observeCalls reads the calls that our accounts made, whatever wrapper made them do it.
func (s *simulation) observeCalls(ctx context.Context, run *run, created map[common.Address]bool, result *job.Simulation) error {
	seen := &result.Seen
	for _, f := range run.calls {
		switch {
		case !s.watches(f.From) || f.creates() || created[f.From] && f.borrows():
		case f.borrows():
			if err := s.observeDelegatecall(ctx, f, seen); err != nil {
				return err
			}
		case len(f.Input) == 0 && f.Value != nil:
			seen.Transfers = append(seen.Transfers, verdict.Transfer{From: f.From, To: f.To, Amount: verdict.NewAmount(f.Value.ToInt())})
		case bytes.HasPrefix(f.Input, transferSelector):
			arguments := common.RightPadBytes(f.Input[4:], 64)
			seen.Transfers = append(seen.Transfers, verdict.Transfer{
				Token: verdict.Token{Asset: verdict.Asset(f.To)}, From: f.From, To: common.BytesToAddress(arguments[:32]), Amount: amountOf(arguments[32:64]),
			})
		default:
			s.observeCall(f, result)
		}
		if len(seen.Transfers)+len(seen.Controls)+len(seen.Credits)+len(seen.Hashes)+len(seen.Readings) > maxEffects {
			return errTooManyEffects
		}
	}
	return nil
}

var pullSelectors = []string{
	"transferFrom(address,address,uint256)", "safeTransferFrom(address,address,uint256)", "safeTransferFrom(address,address,uint256,bytes)",
	"safeTransferFrom(address,address,uint256,uint256,bytes)", "safeBatchTransferFrom(address,address,uint256[],uint256[],bytes)",
}

// observeCall adds a call that the request does not show.
func (s *simulation) observeCall(f *frame, result *job.Simulation) {
	seen, selector := &result.Seen, []byte(f.Input[:min(4, len(f.Input))])
	protocols.ReadHints(seen, f.From, f.To, f.Input)
	if slices.ContainsFunc(s.job.Meaning.Readings, func(r job.Reading) bool {
		return r.From == f.From && r.To != nil && *r.To == f.To && (r.Plain || bytes.Equal(r.Selector, selector))
	}) {
		return
	}
	value := verdict.NewAmount(cmp.Or(f.Value, new(hexutil.Big)).ToInt())
	seen.Readings = append(seen.Readings, job.Reading{From: f.From, To: &f.To, Value: value, Selector: selector, Trust: verdict.TrustNone})
	if !slices.ContainsFunc(pullSelectors, func(signature string) bool { return bytes.Equal(chain.Selector(signature), selector) }) {
		return
	}
	// The logs say whether the third argument is an amount or an item.
	arguments := chain.Answer(f.Input[4:])
	for _, move := range result.Moves {
		if move.Asset.Address() == f.To && move.From == arguments.Address() && move.To == arguments.Word(1).Address() {
			seen.Transfers = append(seen.Transfers, move)
		}
	}
}

func (s *simulation) observeDelegatecall(ctx context.Context, f *frame, seen *job.Meaning) error {
	singleton, err := s.safeAt(ctx, f.From)
	if err != nil || singleton == (common.Address{}) || singleton == f.To {
		return err
	}
	target, err := s.state.Account(ctx, f.To)
	_, reserved := safe.LibraryAt(f.To)
	_, official := safe.LibraryWith(target.Code)
	isNewSingleton := safe.SingletonVersion(target.CodeHash) != "" // as after a migration
	if !isNewSingleton && (!official || !reserved && !s.policy.Trusted.Has(s.subject.ChainID, f.To)) {
		seen.Readings = append(seen.Readings, job.Reading{From: f.From, To: &f.To, Delegate: true})
	}
	return err
}
