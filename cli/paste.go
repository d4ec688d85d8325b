package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/clearwatch/clearwatch/request"
)

const exitInterrupted exit = 130

// readPasted reads a terminal in raw mode, since in its usual one it cuts a line at 4,096 characters without a word.
func readPasted(terminal *os.File, prompt io.Writer) ([]byte, error) {
	fmt.Fprintln(prompt, "Paste a request or a serialized transaction, and end with an empty line.")
	usual, err := term.MakeRaw(int(terminal.Fd()))
	if err != nil {
		return nil, err
	}
	defer term.Restore(int(terminal.Fd()), usual) //nolint:errcheck // there is no other way back
	defer fmt.Fprint(prompt, "\r\x1b[K")
	const interrupt, endOfInput = 3, 4
	var text []byte
	for keys := bufio.NewReader(terminal); len(text) <= request.MaxBytes; {
		switch key, err := keys.ReadByte(); {
		case key == interrupt:
			return nil, exitInterrupted
		case err != nil || key == endOfInput:
			return text, nil
		case key != '\r' && key != '\n':
			text = append(text, key)
		case keys.Buffered() == 0 && (bytes.HasSuffix(text, []byte("\n")) || json.Valid(text)):
			return text, nil
		default:
			text = append(text, '\n')
			fmt.Fprintf(prompt, "\r%d bytes", len(text)-1)
		}
	}
	return text, nil
}
