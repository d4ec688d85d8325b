package cli

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"

	json "github.com/go-json-experiment/json/v1"
	"golang.org/x/term"

	"github.com/clearwatch/clearwatch/internal/request"
)

// readPasted reads a terminal in raw mode, since in its usual mode it silently cuts a line at 4,096 characters.
func readPasted(ctx context.Context, terminal *os.File, prompt io.Writer) ([]byte, error) {
	previousMode, err := term.MakeRaw(int(terminal.Fd()))
	if err != nil {
		return nil, err
	}
	defer term.Restore(int(terminal.Fd()), previousMode) //nolint:errcheck // there is no other way back
	fmt.Fprint(prompt, "Paste a request or a serialized transaction, and end with an empty line.\r\n")
	defer fmt.Fprint(prompt, "\r\x1b[K")

	// The keys are read in a goroutine, so that a signal ends the wait and the terminal is still restored.
	var text []byte
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = readKeys(bufio.NewReader(terminal), prompt)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, exitInterrupted
	case err := <-done:
		return text, err
	}
}

// readKeys reads a paste to its end, even past the limit, since the shell would run what is left.
func readKeys(keys *bufio.Reader, progress io.Writer) ([]byte, error) {
	const (
		ctrlC = 3
		ctrlD = 4
	)
	var text []byte
	var lineLength int
	var previous byte
	for {
		key, err := keys.ReadByte()
		switch {
		case key == ctrlC:
			return nil, exitInterrupted
		case err == io.EOF || key == ctrlD:
			return text, nil
		case err != nil:
			return nil, err
		}
		// A CR and an LF together end one line, and must not pass for an empty one.
		endsCRLF := key == '\n' && previous == '\r'
		previous = key
		if endsCRLF {
			continue
		}
		if key != '\r' && key != '\n' {
			lineLength++
			text = appendUpToLimit(text, key)
			continue
		}
		if keys.Buffered() == 0 && isPasteComplete(text, lineLength) {
			return text, nil
		}
		lineLength = 0
		text = appendUpToLimit(text, '\n')
		fmt.Fprintf(progress, "\r%d bytes", len(text)-1)
	}
}

// isPasteComplete reports whether a line of the given length ends the paste: it is an empty line after some text, or it completes JSON.
func isPasteComplete(text []byte, lineLength int) bool {
	isEmptyLineAfterText := lineLength == 0 && len(bytes.TrimSpace(text)) > 0
	return isEmptyLineAfterText || json.Valid(text)
}

// appendUpToLimit keeps one byte more than the limit, so that the caller can tell that the paste was too long.
func appendUpToLimit(text []byte, key byte) []byte {
	if len(text) > request.MaxBytes {
		return text
	}
	return append(text, key)
}
