package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// interview asks on a terminal. Lines come over a channel, so that Ctrl-C ends a wait.
type interview struct {
	cmd   *cobra.Command
	lines chan string
	ended bool
}

func newInterview(cmd *cobra.Command) *interview {
	i := &interview{cmd: cmd, lines: make(chan string)}
	go func() {
		defer close(i.lines)
		for keys := bufio.NewScanner(cmd.InOrStdin()); keys.Scan(); {
			i.lines <- strings.TrimSpace(keys.Text())
		}
	}()
	return i
}

// ask repeats a question until take accepts the answer. Once the person has left, it does nothing.
func (i *interview) ask(question, fallback string, take func(answer string) error) {
	w := i.cmd.ErrOrStderr()
	if fallback != "" {
		question += " [" + fallback + "]"
	}
	for !i.ended {
		fmt.Fprintf(w, "%s: ", question)
		answer, open := "", false
		select {
		case answer, open = <-i.lines:
		case <-i.cmd.Context().Done():
		}
		if i.ended = !open; i.ended {
			fmt.Fprintln(w, "\nNothing was written.")
			return
		}
		err := take(cmp.Or(answer, fallback))
		if err == nil {
			return
		}
		problem := err.Error()
		if _, cause, ok := strings.Cut(problem, ": "); ok { // the question stands for the flag or key
			problem = cause
		}
		fmt.Fprintf(w, "  %s\n", problem)
	}
}

// ask fills in what the flags have left open.
func (s *starter) ask(cmd *cobra.Command) error {
	if _, err := s.guardedChains(); err != nil {
		return err
	}
	i := newInterview(cmd)
	var address string
	i.ask("The address to guard (never its key)", "", func(answer string) error {
		if address = answer; answer == "" {
			return errors.New("type or paste it: 0x and 40 hex digits")
		}
		return checksum("address", &answer)
	})
	i.ask("Is it an agent's wallet, or a Safe", "wallet", func(answer string) error {
		switch strings.ToLower(answer) {
		case "wallet", "w":
			s.Wallet = address
		case "safe", "s":
			s.Safe = address
		default:
			return errors.New("type wallet or safe")
		}
		return nil
	})
	if len(s.chains) == 0 {
		var names []string
		for _, network := range chain.Known() {
			names = append(names, network.Name)
		}
		i.ask("Its chains ("+strings.Join(names, ", ")+")", "base", func(answer string) error {
			if s.chains = strings.Fields(strings.ReplaceAll(answer, ",", " ")); len(s.chains) == 0 {
				return errors.New("name at least one")
			}
			_, err := s.guardedChains()
			return err
		})
	}
	if len(s.rpcs) == 0 {
		s.askNodes(i)
	}
	if s.limits == nil && s.Wallet != "" && !i.ended {
		if _, _, err := s.render(); err != nil { // a flag's fault, which no answer could mend
			return err
		}
		i.ask("The most that may leave it in a day, in whole tokens (native is the chain's coin)", strings.Join(s.defaultLimits(), " "), func(answer string) error {
			s.limits = strings.Fields(strings.ReplaceAll(answer, ", ", " ")) // a comma within an amount stays, to be refused
			_, _, err := s.render()
			return err
		})
	}
	if i.ended {
		return exitInterrupted
	}
	fmt.Fprintln(cmd.ErrOrStderr())
	return nil
}

func (s *starter) askNodes(i *interview) {
	chains, _ := s.guardedChains() // they were checked
	for _, c := range chains {
		alone := starter{chains: []string{c.Name + "=" + c.ID}, NoAttestations: true}
		question := "The URL of your node for " + c.Name
		if c.ID == "" {
			question += ", or nothing for the public ones"
		}
		i.ask(question, "", func(answer string) error {
			if alone.rpcs = nil; answer != "" {
				alone.rpcs = []string{c.Name + "=" + answer}
			}
			_, _, err := alone.render()
			return err
		})
		s.rpcs = slices.Concat(s.rpcs, alone.rpcs)
	}
}
