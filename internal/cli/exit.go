package cli

import (
	"fmt"

	"github.com/clearwatch/clearwatch/verdict"
)

// exit is an outcome that the command has already reported.
type exit int

const (
	exitFailed      exit = 1 // a reject, or a proof or descriptor that does not hold
	exitUnusable    exit = 2 // bad input or set-up
	exitReview      exit = 3
	exitInterrupted exit = 130
)

func (e exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

func exitFor(decision verdict.Decision) error {
	switch decision {
	case verdict.Safe:
		return nil
	case verdict.Review:
		return exitReview
	default:
		return exitFailed
	}
}
