// Package draft writes a first ERC-7730 descriptor from a contract's ABI.
//
// A draft shows every parameter and hides none. What an ABI does not settle is
// shown raw, and listed for a person to finish.
package draft

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/ethereum/go-ethereum/common"
	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/verdict"
)

// What a person is asked to check.
const (
	wording     = "Intents and labels are the ABI's own names. Make each say what the code does"
	noOwner     = "Add metadata.owner, the name that signers know"
	asToken     = "Its functions are those of a token standard, so amounts or ids are shown as its own. Confirm that it keeps to"
	rawNumbers  = "These numbers are shown raw. Give each amount its token (tokenAmount), and any other its unit or enum"
	dates       = "These are shown as dates because of their names. Confirm that they are Unix times in seconds"
	rawBytes    = "These bytes are shown as hex. Give any that holds a call the calldata format, so that the call is read"
	leftOut     = "These functions are left out"
	hasFallback = "The contract has a fallback function. If it is a proxy, add its implementation's ABI"
	isProxy     = "The address is a proxy, and an upgrade may change what its functions do. The draft is of"
)

// Subject is the contract that a draft binds.
type Subject struct {
	ChainID     uint64
	Address     common.Address
	Owner, Name string // optional
}

// Draft is a descriptor that a person has yet to review.
type Draft struct {
	Descriptor jsontext.Value `json:"descriptor"`
	Functions  int            `json:"functions"`
	Checks     []Check        `json:"checks"`
}

// Check is something that a person has to do, and where.
type Check struct {
	Message string   `json:"message"`
	Items   []string `json:"items"`
}

func (d *Draft) addCheck(message string, items ...string) {
	i := slices.IndexFunc(d.Checks, func(c Check) bool { return c.Message == message })
	if i < 0 {
		i = len(d.Checks)
		d.Checks = append(d.Checks, Check{Message: message})
	}
	d.Checks[i].Items = append(d.Checks[i].Items, items...)
}

type document struct {
	Schema  string `json:"$schema"`
	Context struct {
		Contract struct {
			Deployments []deployment `json:"deployments"`
		} `json:"contract"`
	} `json:"context"`
	Metadata struct {
		Owner        string `json:"owner,omitzero"`
		ContractName string `json:"contractName,omitzero"`
	} `json:"metadata"`
	Display struct {
		Formats map[string]format `json:"formats"`
	} `json:"display"`
}

type deployment struct {
	ChainID uint64 `json:"chainId"`
	Address string `json:"address"` // with its checksum
}

// FromABIs drafts a descriptor of all the ABIs' functions. Of two with one
// signature, the earlier's names are used.
func FromABIs(subject Subject, contracts ...Contract) (*Draft, error) {
	d := new(Draft)
	for _, c := range contracts {
		for _, address := range c.implementations {
			d.addCheck("The file says that the contract is a proxy. Unless you did, add the ABI of", address.Hex())
		}
	}
	return d, d.write(subject, contracts)
}

func (d *Draft) write(subject Subject, contracts []Contract) (err error) {
	doc := document{Schema: "https://eips.ethereum.org/assets/eip-7730/erc7730-v2.schema.json"}
	doc.Context.Contract.Deployments = []deployment{{ChainID: subject.ChainID, Address: subject.Address.Hex()}}
	doc.Metadata.Owner = subject.Owner
	doc.Metadata.ContractName = cmp.Or(subject.Name, verdict.Clean(contracts[0].name, 80))
	doc.Display.Formats = map[string]format{}

	d.addCheck(wording)
	if subject.Owner == "" {
		d.addCheck(noOwner)
	}
	if len(contracts) == 1 && slices.ContainsFunc(contracts[0].entries, func(e entry) bool { return e.Type == "fallback" }) {
		d.addCheck(hasFallback)
	}
	functions := d.functions(contracts)
	known := standardsOf(functions)
	for _, s := range known {
		d.addCheck(asToken, s.name)
	}
	for _, f := range functions {
		if !f.readOnly {
			doc.Display.Formats[f.key] = d.format(f, known)
		}
	}
	d.Functions = len(doc.Display.Formats)
	if d.Functions == 0 {
		return d.nothingToDescribe()
	}
	d.Descriptor, err = jsonv2.Marshal(doc, jsonv2.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	if problems := metadata.Lint(fstest.MapFS{"draft": {Data: d.Descriptor}}, "draft"); problems != nil {
		return fmt.Errorf("the draft would not pass lint: %s; give an ABI with fewer functions", problems[0].Cause)
	}
	return nil
}

func (d *Draft) nothingToDescribe() error {
	if i := slices.IndexFunc(d.Checks, func(c Check) bool { return c.Message == leftOut }); i >= 0 {
		items := d.Checks[i].Items
		return fmt.Errorf("no function of the ABI can be described: %s", strings.Join(items[:min(len(items), 3)], "; "))
	}
	return errors.New("the ABI has no function that changes state; if the contract is a proxy, give its implementation's ABI")
}
