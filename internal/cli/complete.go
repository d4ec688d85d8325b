package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/mcp"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/verdict"
)

// addCompletions teaches the shell the values of flags, which mean the same in every command.
func (a *app) addCompletions(cmd *cobra.Command) {
	wallets := a.fromConfig(func(cfg *config.Config) (list []string) {
		for _, party := range cfg.Policy.Wallets {
			list = append(list, cobra.CompletionWithDesc(party.Address.Hex(), party.Name))
		}
		return list
	})
	values := map[string]cobra.CompletionFunc{
		"chain":    a.fromConfig(func(cfg *config.Config) []string { return chainNames(cfg.Chains) }),
		"wallet":   wallets,
		"from":     wallets,
		"decision": oneOf(verdict.Decisions...),
		"severity": oneOf(verdict.AlertSeverities...),
		"source":   oneOf(verdict.Sources...),
		"finding":  oneOf(rules.Codes...),
		"toolsets": oneOf(strings.Split(mcp.ToolsetNames(), ", ")...),
		"since":    oneOf("1h", "24h", "7d"),
	}
	switch cmd.Name() {
	case "init":
		values["chain"] = oneOf(chainNames(chain.Known())...)
	case "draft":
		values["from"] = oneOf("sourcify", "etherscan")
	}
	for flag, complete := range values {
		// The error is ignored, since it means that the command has no such flag.
		_ = cmd.RegisterFlagCompletionFunc(flag, complete)
	}
	takesFile := strings.Contains(cmd.Use, "FILE") || strings.Contains(cmd.Use, "PATH") || strings.Contains(cmd.Use, "SOURCE")
	if !takesFile && cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	for _, sub := range cmd.Commands() {
		a.addCompletions(sub)
	}
}

func oneOf[T ~string](values ...T) cobra.CompletionFunc {
	choices := make([]string, len(values))
	for i, value := range values {
		choices[i] = string(value)
	}
	return cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
}

// fromConfig offers nothing where the config cannot be read: a shell has no place for an error.
func (a *app) fromConfig(choices func(*config.Config) []string) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		_, cfg, err := a.openHomeAndConfig()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return choices(cfg), cobra.ShellCompDirectiveNoFileComp
	}
}

func chainNames(chains chain.Networks) (names []string) {
	for _, network := range chains {
		names = append(names, cobra.CompletionWithDesc(network.Name, fmt.Sprint("chain ", network.ID)))
	}
	return names
}

// addCompletionCommand gives cobra's own command its examples.
func addCompletionCommand(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	cmd, _, _ := root.Find([]string{"completion"})
	cmd.Short = "Print a script that makes a shell complete commands, flags and their values"
	cmd.Example = "  source <(clearwatch completion bash)"
	examples := map[string]string{
		"bash":       "source <(clearwatch completion bash)",
		"zsh":        "source <(clearwatch completion zsh)",
		"fish":       "clearwatch completion fish | source",
		"powershell": "clearwatch completion powershell | Out-String | Invoke-Expression",
	}
	for _, shell := range cmd.Commands() {
		shell.Example = "  " + examples[shell.Name()]
	}
}
