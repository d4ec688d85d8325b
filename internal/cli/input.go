package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clearwatch/clearwatch/internal/request"
)

// readInput returns the argument if it is JSON or hex itself, and otherwise the
// file that it names, or standard input.
func readInput(cmd *cobra.Command, args []string, limit int64) ([]byte, error) {
	source, err := openInput(cmd, args)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	content, err := readUntilInterrupted(cmd.Context(), io.LimitReader(source, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(content)) > limit {
		return nil, fmt.Errorf("the input is larger than the limit of %d MiB", limit>>20)
	}
	content, err = request.Text(content)
	if err != nil {
		return nil, err
	}
	content = bytes.TrimSpace(content)
	if len(content) == 0 {
		return nil, fmt.Errorf("the input is empty; see %s --help", cmd.CommandPath())
	}
	return content, nil
}

func openInput(cmd *cobra.Command, args []string) (io.ReadCloser, error) {
	if len(args) > 0 && args[0] != "-" {
		return openArgument(args[0])
	}
	terminal, isFile := cmd.InOrStdin().(*os.File)
	if !isFile || !isTerminal(terminal) {
		return io.NopCloser(cmd.InOrStdin()), nil
	}
	pasted, err := readPasted(cmd.Context(), terminal, cmd.ErrOrStderr())
	if err != nil {
		return nil, err
	}
	return io.NopCloser(bytes.NewReader(pasted)), nil
}

// openArgument prefers a file of that name. Failing that, an argument that looks like a request is the input itself.
func openArgument(argument string) (io.ReadCloser, error) {
	file, err := os.Open(argument)
	if err == nil {
		return file, nil
	}
	inline := strings.TrimSpace(argument)
	looksLikeRequest := strings.HasPrefix(inline, "{") || strings.HasPrefix(inline, "0x") || strings.ContainsAny(inline, "`\"\n")
	if !looksLikeRequest {
		return nil, err
	}
	return io.NopCloser(strings.NewReader(inline)), nil
}

// readUntilInterrupted reads in a goroutine, so that Ctrl-C works while a pipe is being read.
func readUntilInterrupted(ctx context.Context, source io.Reader) ([]byte, error) {
	var content []byte
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		content, err = io.ReadAll(source)
	}()
	select {
	case <-ctx.Done():
		return nil, errors.New("interrupted")
	case <-done:
		return content, err
	}
}
