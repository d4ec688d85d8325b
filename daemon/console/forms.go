package console

import (
	"cmp"

	"github.com/clearwatch/clearwatch/verdict"
)

// field is one field of a form. With no options it takes any text.
type field struct {
	Name     string
	Label    string
	Hint     string
	Value    string
	Required bool
	Options  []option
}

type option struct {
	Value string
	Label string
}

func optionsOf[T ~string](values []T) []option {
	var options []option
	for _, value := range values {
		options = append(options, option{Value: string(value), Label: string(value)})
	}
	return options
}

func sourceOptions() []option {
	var options []option
	for _, source := range verdict.Sources {
		options = append(options, option{Value: string(source), Label: sourceLabels[source]})
	}
	return options
}

func (c *Console) walletOptions(withSafes bool) []option {
	var options []option
	for _, party := range c.Service.Policy().Wallets {
		if withSafes || !party.Safe {
			address := party.Address.Hex()
			options = append(options, option{Value: address, Label: cmp.Or(party.Name, address)})
		}
	}
	return options
}

func (c *Console) chainOptions() []option {
	var options []option
	for _, network := range c.Service.Chains() {
		options = append(options, option{Value: network.Name, Label: network.Name})
	}
	return options
}
