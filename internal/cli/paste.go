package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/clearwatch/clearwatch/internal/request"
)

const exitInterrupted exit = 130

// readPasted reads a terminal in raw mode, since in its usual one it cuts a line at 4,096 characters without a word.
func readPasted(ctx context.Context, terminal *os.File, prompt io.Writer) ([]byte, error) {
	usual, err := term.MakeRaw(int(terminal.Fd()))
	if err != nil {
		return nil, err
	}
	defer term.Restore(int(terminal.Fd()), usual) //nolint:errcheck // there is no other way back
	fmt.Fprint(prompt, "Paste a request or a serialized transaction, and end with an empty line.\r\n")
	defer fmt.Fprint(prompt, "\r\x1b[K")

	var text []byte
	done := make(chan error, 1)
	go func() { // so that a signal ends the wait, and the terminal is still restored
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
func readKeys(keys *bufio.Reader, progress io.Writer) (text []byte, _ error) {
	const interrupt, endOfInput = 3, 4
	var line int // its length so far
	for last := byte(0); ; {
		key, err := keys.ReadByte()
		switch {
		case key == interrupt:
			return nil, exitInterrupted
		case err == io.EOF || key == endOfInput:
			return text, nil
		case err != nil:
			return nil, err
		case key == '\n' && last == '\r': // one line end, and no empty line
		case key != '\r' && key != '\n':
			if line++; len(text) <= request.MaxBytes {
				text = append(text, key)
			}
		case keys.Buffered() == 0 && (line == 0 && len(bytes.TrimSpace(text)) > 0 || json.Valid(text)):
			return text, nil
		default:
			if line = 0; len(text) <= request.MaxBytes {
				text = append(text, '\n')
			}
			fmt.Fprintf(progress, "\r%d bytes", len(text)-1)
		}
		last = key
	}
}
