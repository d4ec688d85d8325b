// Package shield turns a panic into an error. What a node answers is outside
// input, and a bug in reading it must cost one step and not the daemon.
package shield

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/sourcegraph/conc/panics"
)

// Do returns the error of work, or one that says where work panicked and why.
// It does not cover the goroutines that work starts.
func Do(work func() error) error {
	var err error
	crash := panics.Try(func() { err = work() })
	if crash == nil {
		return err
	}
	// A conc group panics again in the goroutine that waits for it, with the first panic as the value.
	for {
		first, isRepeated := crash.Value.(*panics.Recovered)
		if !isRepeated {
			return fmt.Errorf("an internal error at %s stopped it: %v", origin(crash), crash.Value)
		}
		crash = first
	}
}

// origin names the line that panicked, which is the first below the runtime's own frames.
func origin(crash *panics.Recovered) string {
	frames := runtime.CallersFrames(crash.Callers)
	pastPanic := false
	for {
		frame, more := frames.Next()
		inRuntime := strings.HasPrefix(frame.Function, "runtime.")
		isOrigin := pastPanic && !inRuntime
		if isOrigin || !more {
			return fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line)
		}
		pastPanic = pastPanic || frame.Function == "runtime.gopanic"
	}
}
