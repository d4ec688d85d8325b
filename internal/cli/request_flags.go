package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	json "github.com/go-json-experiment/json/v1"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/clearwatch/clearwatch/internal/request"
)

// requestFlags maps each member of a request that can be given as a flag to the name of that flag.
type requestFlags map[string]string

func addRequestFlags(cmd *cobra.Command) requestFlags {
	cmd.Flags().Bool("dry-run", false, "only look: authorise nothing and raise no alert")
	flags := requestFlags{}
	add := func(member, flag, usage string) {
		cmd.Flags().String(flag, "", usage)
		flags[member] = flag
	}
	add("chainId", "chain", "chain name or id")
	add("from", "from", "the wallet")
	add("to", "to", "the recipient or contract")
	add("data", "data", "calldata, as 0x hex")
	add("value", "value", "value in wei")
	add("gas", "gas", "gas limit")
	add("nonce", "nonce", "nonce")
	add("note", "note", "why, for the operator to read")
	add("rawTx", "tx", "a serialized transaction")
	cmd.Flags().String("payload", "", "the request, in place of the argument")
	cmd.Flags().Bool("paste", false, "read the request from the terminal, as is done when none is given")
	cmd.Flags().String("metadata", "", "also put the request into the words of this descriptor, which counts for nothing")
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(cmp.Or(kaiSignFlags[name], name))
	})
	return flags
}

// kaiSignFlags has our name for each of KaiSign's that differs.
var kaiSignFlags = map[string]string{
	"calldata":      "data",
	"chainId":       "chain",
	"raw-tx":        "tx",
	"text":          "payload",
	"input":         "payload",
	"interactive":   "paste",
	"metadata-file": "metadata",
}

// read puts a request together from the flags and the input. It checks nothing:
// a flag that repeats a member of the input is refused by the one parser.
func (f requestFlags) read(cmd *cobra.Command, args []string) ([]byte, error) {
	if payload := cmd.Flag("payload"); payload.Changed {
		args = append(args, payload.Value.String())
		if len(args) > 1 {
			return nil, errors.New("give the request as the argument or as --payload, and not both")
		}
	}
	input, err := f.join(cmd, args)
	if err != nil {
		return nil, err
	}
	return request.WithFiles(input, func(path string) ([]byte, error) {
		return readInput(cmd, []string{path}, request.MaxBytes)
	})
}

// join puts the flags' members in front of those of the input. It joins them as text, so
// that a member which both give appears twice, and the parser refuses it.
func (f requestFlags) join(cmd *cobra.Command, args []string) ([]byte, error) {
	members := strings.Join(f.members(cmd), ",")
	isGiven := cmd.Flags().Changed
	hasTransactionFlag := slices.ContainsFunc([]string{"to", "data", "value", "tx"}, isGiven)
	needsInput := len(args) > 0 || isGiven("paste") || !hasTransactionFlag
	if !needsInput {
		return []byte("{" + members + "}"), nil
	}
	input, err := readInput(cmd, args, request.MaxBytes)
	if err != nil {
		return nil, err
	}
	input = request.Pasted(input)
	if members == "" || input[0] != '{' {
		return input, nil
	}
	rest := bytes.TrimSpace(input[1:])
	isEmptyObject := bytes.HasPrefix(rest, []byte("}"))
	if !isEmptyObject {
		members += ","
	}
	return fmt.Appendf(nil, "{%s%s", members, rest), nil
}

// members returns a JSON member, such as "to":"0x…", for each flag that is given.
func (f requestFlags) members(cmd *cobra.Command) []string {
	var members []string
	for member, flag := range f {
		// A flag that is given but empty, as from an unset variable, is passed on for the parser to refuse.
		if !cmd.Flags().Changed(flag) {
			continue
		}
		value := cmd.Flag(flag).Value.String()
		if member == "data" || member == "rawTx" {
			value = string(request.WithoutSpace([]byte(value)))
		}
		quoted, _ := json.Marshal(value)
		members = append(members, fmt.Sprintf("%q:%s", member, quoted))
	}
	if dryRun, _ := cmd.Flags().GetBool("dry-run"); dryRun {
		members = append(members, `"dryRun":true`)
	}
	return members
}
