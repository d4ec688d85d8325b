package console

import (
	"cmp"
	"net/url"
	"strings"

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
	// Problem says what is wrong with Value.
	Problem string
}

// placeProblem puts an error beside the field that it names, under the field's own label. It returns the error's words if it names none.
func placeProblem(fields []field, err error) (unplaced string) {
	for i, f := range fields {
		if cause, isAboutIt := strings.CutPrefix(err.Error(), f.Name+": "); isAboutIt {
			fields[i].Problem = f.Label + ": " + cause
			return ""
		}
	}
	return err.Error()
}

// form is some fields, and what is wrong with them as a whole.
type form struct {
	Fields  []field
	Problem string
}

// filledForm gives fields the values that were typed into them. The problem is nil if there is none.
func filledForm(typed url.Values, problem error, fields ...field) form {
	for i := range fields {
		if typed.Has(fields[i].Name) {
			fields[i].Value = strings.TrimSpace(typed.Get(fields[i].Name))
		}
	}
	filled := form{Fields: fields}
	if problem != nil {
		filled.Problem = placeProblem(fields, problem)
	}
	return filled
}

func (r pageRequest) trimmedField(name string) string {
	return strings.TrimSpace(r.PostFormValue(name))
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
