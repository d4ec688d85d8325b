package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// ask fills in what the flags have left open.
func (s *starter) ask(cmd *cobra.Command) error {
	if _, err := s.guardedChains(); err != nil {
		return err
	}
	prompt := newPrompter(cmd)
	s.askAddress(prompt)
	if len(s.chains) == 0 {
		s.askChains(prompt)
	}
	if len(s.rpcs) == 0 {
		s.askNodes(prompt)
	}
	if s.limits == nil && len(s.wallets) > 0 && !prompt.ended {
		// A mistake at this point is in a flag, and no answer about limits could mend it.
		if _, _, err := s.render(); err != nil {
			return err
		}
		s.askLimits(prompt)
	}
	if prompt.ended {
		return exitInterrupted
	}
	fmt.Fprintln(cmd.ErrOrStderr())
	return nil
}

func (s *starter) askAddress(prompt *prompter) {
	var address string
	prompt.ask("The address to guard (never its key)", "", func(answer string) error {
		address = answer
		if answer == "" {
			return errors.New("type or paste it: 0x and 40 hex digits")
		}
		_, err := checksummed("address", answer)
		return err
	})
	prompt.ask("Is it an agent's wallet, or a Safe", "wallet", func(answer string) error {
		switch strings.ToLower(answer) {
		case "wallet", "w":
			s.wallets = []string{address}
		case "safe", "s":
			s.safes = []string{address}
		default:
			return errors.New("type wallet or safe")
		}
		return nil
	})
}

func (s *starter) askChains(prompt *prompter) {
	var names []string
	for _, network := range chain.Known() {
		names = append(names, network.Name)
	}
	prompt.ask("Its chains ("+strings.Join(names, ", ")+")", "base", func(answer string) error {
		s.chains = strings.Fields(strings.ReplaceAll(answer, ",", " "))
		if len(s.chains) == 0 {
			return errors.New("name at least one")
		}
		_, err := s.guardedChains()
		return err
	})
}

func (s *starter) askLimits(prompt *prompter) {
	const question = "The most that it may lose in a day (usd is dollars, over all priced assets; native is the chain's coin)"
	prompt.ask(question, strings.Join(s.defaultLimits(), " "), func(answer string) error {
		// Only a comma before a space separates limits. One within an amount stays, so that the amount is refused.
		s.limits = strings.Fields(strings.ReplaceAll(answer, ", ", " "))
		_, _, err := s.render()
		return err
	})
}

func (s *starter) askNodes(prompt *prompter) {
	// The error is ignored, since the chains were checked when they were given.
	chains, _ := s.guardedChains()
	for _, entry := range chains {
		// The answer is checked by rendering a config that has only this chain.
		trial := starter{chains: []string{entry.Name + "=" + entry.ID}, NoAttestations: true}
		question := "The URL of your node for " + entry.Name
		if entry.ID == "" {
			question += ", or nothing for the public ones"
		}
		prompt.ask(question, "", func(answer string) error {
			trial.rpcs = nil
			if answer != "" {
				trial.rpcs = []string{entry.Name + "=" + answer}
			}
			_, _, err := trial.render()
			return err
		})
		s.rpcs = slices.Concat(s.rpcs, trial.rpcs)
	}
}
