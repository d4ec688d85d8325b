package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/clearwatch/clearwatch/internal/request"
)

// readInput returns the argument if it is JSON or hex itself, and otherwise the
// file that it names, or standard input.
func readInput(cmd *cobra.Command, args []string, limit int64) ([]byte, error) {
	source := cmd.InOrStdin()
	if len(args) > 0 && args[0] != "-" {
		file, err := os.Open(args[0])
		switch inline := strings.TrimSpace(args[0]); {
		case err == nil:
			defer file.Close()
			source = file
		case strings.HasPrefix(inline, "{") || strings.HasPrefix(inline, "0x") || strings.ContainsAny(inline, "`\"\n"):
			source = strings.NewReader(inline)
		default:
			return nil, err
		}
	} else if terminal, ok := source.(*os.File); ok && term.IsTerminal(int(terminal.Fd())) {
		pasted, err := readPasted(cmd.Context(), terminal, cmd.ErrOrStderr())
		if source = bytes.NewReader(pasted); err != nil {
			return nil, err
		}
	}
	var (
		content []byte
		err     error
		read    = make(chan struct{})
	)
	go func() { // so that Ctrl-C works while a pipe is being read
		defer close(read)
		content, err = io.ReadAll(io.LimitReader(source, limit+1))
	}()
	select {
	case <-cmd.Context().Done():
		return nil, errors.New("interrupted")
	case <-read:
	}
	if err != nil {
		return nil, err
	}
	if int64(len(content)) > limit {
		return nil, fmt.Errorf("the input is larger than the limit of %d MiB", limit>>20)
	}
	if content, err = request.Text(content); err != nil {
		return nil, err
	}
	if content = bytes.TrimSpace(content); len(content) == 0 {
		return nil, fmt.Errorf("the input is empty; see %s --help", cmd.CommandPath())
	}
	return content, nil
}

// requestFlags are the members of a request that can be given as flags.
type requestFlags map[string]string // flag by member

func addRequestFlags(cmd *cobra.Command) requestFlags {
	cmd.Flags().Bool("dry-run", false, "only look: authorise nothing and raise no alert")
	flags := requestFlags{}
	for _, f := range [][3]string{
		{"chainId", "chain", "chain name or id"}, {"from", "from", "the wallet"}, {"to", "to", "the recipient or contract"},
		{"data", "data", "calldata, as 0x hex"}, {"value", "value", "value in wei"}, {"gas", "gas", "gas limit"},
		{"nonce", "nonce", "nonce"}, {"note", "note", "why, for the operator to read"}, {"rawTx", "tx", "a serialized transaction"},
	} {
		cmd.Flags().String(f[1], "", f[2])
		flags[f[0]] = f[1]
	}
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
	"calldata": "data", "chainId": "chain", "raw-tx": "tx", "text": "payload", "input": "payload", "interactive": "paste", "metadata-file": "metadata",
}

// read puts a request together from the flags and the input. It checks nothing:
// a flag that repeats a member of the input is refused by the one parser.
func (f requestFlags) read(cmd *cobra.Command, args []string) ([]byte, error) {
	if payload := cmd.Flag("payload"); payload.Changed {
		if args = append(args, payload.Value.String()); len(args) > 1 {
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

func (f requestFlags) join(cmd *cobra.Command, args []string) ([]byte, error) {
	var members []string
	add := func(name, value string) {
		if name == "data" || name == "rawTx" {
			value = string(request.Unwrapped([]byte(value)))
		}
		text, _ := json.Marshal(value)
		members = append(members, fmt.Sprintf("%q:%s", name, text))
	}
	// A flag that is given but empty, as from an unset variable, is for the parser to refuse.
	given := cmd.Flags().Changed
	for member, flag := range f {
		if given(flag) {
			add(member, cmd.Flag(flag).Value.String())
		}
	}
	if dryRun, _ := cmd.Flags().GetBool("dry-run"); dryRun {
		members = append(members, `"dryRun":true`)
	}
	rest := []byte("}")
	if len(args) > 0 || given("paste") || !slices.ContainsFunc([]string{"to", "data", "value", "tx"}, given) {
		input, err := readInput(cmd, args, request.MaxBytes)
		switch input = request.Pasted(input); {
		case err != nil:
			return nil, err
		case len(members) == 0 || input[0] != '{':
			return input, nil
		default:
			if rest = bytes.TrimSpace(input[1:]); !bytes.HasPrefix(rest, []byte("}")) {
				members = append(members, "")
			}
		}
	}
	return fmt.Appendf(nil, "{%s%s", strings.Join(members, ","), rest), nil
}
