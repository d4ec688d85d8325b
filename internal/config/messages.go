package config

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/verdict"
)

type messageFile struct {
	Domain, Type, Contract text
	ChainID                text `yaml:"chain_id"`
	Wallets                texts
}

// readMessages needs the policy's wallets.
func (f *file) readMessages(p *policy.Policy) error {
	for i, given := range f.TrustedMessages {
		message, err := given.read(fmt.Sprintf("trusted_messages[%d]", i), p.Wallets)
		if err != nil {
			return err
		}
		p.TrustedMessages = append(p.TrustedMessages, message)
	}
	return nil
}

func (f messageFile) read(key string, wallets policy.Parties) (policy.TrustedMessage, error) {
	message := policy.TrustedMessage{Domain: f.Domain.value, Type: f.Type.value}
	// Many protocols have a type called Order or Vote, so the type alone would trust them all.
	if f.Type.value == "" || f.Domain.value+f.Contract.value == "" {
		return message, cmp.Or(f.Type, f.Domain, f.Contract, f.ChainID).errorf("%s: it needs a type, and a domain or a contract", key)
	}
	if strings.Contains(f.Type.value, "(") {
		return message, f.Type.errorf("%s.type: give only the name of the primary type, such as Vote", key)
	}
	if f.Contract.value != "" {
		contract, err := f.Contract.address(key + ".contract")
		if err != nil {
			return message, err
		}
		if contract == (common.Address{}) {
			return message, f.Contract.errorf("%s.contract: the zero address is no contract; name the message by its domain", key)
		}
		message.Contract = &contract
	}
	if f.ChainID.value != "" {
		id, err := strconv.ParseUint(f.ChainID.value, 10, 53)
		if err != nil || id == 0 {
			return message, f.ChainID.errorf("%s.chain_id: it must be a number, as in the message's domain", key)
		}
		message.ChainID = id
	}
	if f.Wallets != nil && len(f.Wallets) == 0 {
		return message, f.Type.errorf("%s.wallets: it is empty; name a wallet, or leave the key out to mean all", key)
	}
	for _, name := range f.Wallets {
		count := len(message.Wallets)
		for _, wallet := range wallets {
			if name.value != "" && (strings.EqualFold(wallet.Name, name.value) || strings.EqualFold(wallet.Address.Hex(), name.value)) {
				message.Wallets = append(message.Wallets, wallet.Address)
			}
		}
		if len(message.Wallets) == count {
			return message, name.errorf("%s.wallets: %s is neither the name nor the address of a wallet or Safe", key, verdict.Quote(name.value))
		}
	}
	return message, nil
}
