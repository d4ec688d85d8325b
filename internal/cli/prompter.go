package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// prompter asks questions on a terminal. Lines come over a channel, so that Ctrl-C ends a wait.
type prompter struct {
	cmd   *cobra.Command
	lines chan string
	ended bool
}

func newPrompter(cmd *cobra.Command) *prompter {
	p := &prompter{cmd: cmd, lines: make(chan string)}
	go func() {
		defer close(p.lines)
		keys := bufio.NewScanner(cmd.InOrStdin())
		for keys.Scan() {
			p.lines <- strings.TrimSpace(keys.Text())
		}
	}()
	return p
}

// ask repeats a question until accept returns no error. Once the person has left, it does nothing.
func (p *prompter) ask(question, fallback string, accept func(answer string) error) {
	w := p.cmd.ErrOrStderr()
	if fallback != "" {
		question += " [" + fallback + "]"
	}
	for !p.ended {
		fmt.Fprintf(w, "%s: ", question)
		answer, ok := p.readLine()
		if !ok {
			p.ended = true
			fmt.Fprintln(w, "\nNothing was written.")
			return
		}
		err := accept(cmp.Or(answer, fallback))
		if err == nil {
			return
		}
		problem := err.Error()
		// The error starts with a flag or a key, which the person never typed: the question stands for it.
		if _, cause, ok := strings.Cut(problem, ": "); ok {
			problem = cause
		}
		fmt.Fprintf(w, "  %s\n", problem)
	}
}

// readLine reports false once the input has ended or the command is interrupted.
func (p *prompter) readLine() (string, bool) {
	select {
	case line, isOpen := <-p.lines:
		return line, isOpen
	case <-p.cmd.Context().Done():
		return "", false
	}
}

// confirm reports whether the person answers yes.
func (p *prompter) confirm(question string) (isYes bool) {
	p.ask(question+" (yes or no)", "no", func(answer string) error {
		isYes = strings.EqualFold(answer, "yes") || strings.EqualFold(answer, "y")
		return nil
	})
	return isYes
}
