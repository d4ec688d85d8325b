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

// readMessages must follow readParties, since a message may name the policy's wallets.
func (f *file) readMessages(into *policy.Policy) error {
	for i, given := range f.TrustedMessages {
		message, err := given.read(fmt.Sprintf("trusted_messages[%d]", i), into.Wallets)
		if err != nil {
			return err
		}
		into.TrustedMessages = append(into.TrustedMessages, message)
	}
	return nil
}

func (f messageFile) read(key string, wallets policy.Parties) (policy.TrustedMessage, error) {
	message := policy.TrustedMessage{Domain: f.Domain.value, Type: f.Type.value}
	// Many protocols have a type called Order or Vote, so the type alone would trust them all.
	namesProtocol := f.Domain.value != "" || f.Contract.value != ""
	if f.Type.value == "" || !namesProtocol {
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
		id, err := strconv.ParseUint(f.ChainID.value, 10, chainIDBits)
		if err != nil || id == 0 {
			return message, f.ChainID.errorf("%s.chain_id: it must be a number, as in the message's domain", key)
		}
		message.ChainID = id
	}
	var err error
	message.Wallets, err = f.walletAddresses(key, wallets)
	return message, err
}

// walletAddresses resolves the wallets that the entry names. It returns nil, which means all wallets, if the key is left out.
func (f messageFile) walletAddresses(key string, wallets policy.Parties) ([]common.Address, error) {
	if f.Wallets != nil && len(f.Wallets) == 0 {
		return nil, f.Type.errorf("%s.wallets: it is empty; name a wallet, or leave the key out to mean all", key)
	}
	var addresses []common.Address
	for _, name := range f.Wallets {
		matches := findWallets(wallets, name.value)
		if len(matches) == 0 {
			return nil, name.errorf("%s.wallets: %s is neither the name nor the address of a wallet or Safe",
				key, verdict.Quote(name.value))
		}
		addresses = append(addresses, matches...)
	}
	return addresses, nil
}

func findWallets(wallets policy.Parties, nameOrAddress string) []common.Address {
	if nameOrAddress == "" {
		return nil
	}
	var addresses []common.Address
	for _, wallet := range wallets {
		if strings.EqualFold(wallet.Name, nameOrAddress) || strings.EqualFold(wallet.Address.Hex(), nameOrAddress) {
			addresses = append(addresses, wallet.Address)
		}
	}
	return addresses
}
