package cli

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"golang.org/x/sys/unix"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// openTerminal returns the two ends of a pseudo-terminal.
func openTerminal(t *testing.T) (keyboard, terminal *os.File) {
	t.Helper()
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	gt.Must(t, err)
	gt.Must(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	n, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	gt.Must(t, err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_RDWR|unix.O_NOCTTY, 0)
	gt.Must(t, err)
	t.Cleanup(func() {
		_ = keyboard.Close()
		_ = terminal.Close()
	})
	return keyboard, terminal
}

func TestPasting(t *testing.T) {
	home := t.TempDir()
	// No node is needed, since decode dials nothing.
	gt.Must(t, os.WriteFile(filepath.Join(home, "clearwatch.yaml"), []byte(gt.LocalConfig("http://127.0.0.1:1")), 0o600))
	call := `{"to":"0x00000000000000000000000000000000000000b0","data":"0x12345678` + strings.Repeat("ab", 5000) + `"}`
	command := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "clearwatch", args...)
		cmd.Env = []string{"CLEARWATCH_HOME=" + home}
		return cmd
	}
	decoded, err := command("decode", call).Output()
	gt.Must(t, err)

	for name, tc := range map[string]struct {
		command, keys, output string
		status                int
	}{
		"a long line":     {"decode", call + "\r", string(decoded), 0},
		"wrapped hex":     {"decode", call[:5000] + "\r\n" + call[5000:] + "\r\n\r", string(decoded), 0},
		"past the limit":  {"decode", strings.Repeat(call, 120) + "\r\r", "", 2},
		"Ctrl-C":          {"check", call[:50] + "\x03", "", 130},
		"a signal to end": {"check", "", "", 130},
	} {
		t.Run(name, func(t *testing.T) {
			keyboard, terminal := openTerminal(t)
			var output strings.Builder
			cmd := command(tc.command)
			cmd.Stdin = terminal
			cmd.Stdout = &output
			cmd.Stderr = terminal
			cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
			gt.Must(t, cmd.Start())
			// Wait for the prompt, which shows that the terminal is in raw mode.
			_, err := bufio.NewReader(keyboard).ReadString('\n')
			gt.Must(t, err)
			_, err = keyboard.WriteString(tc.keys)
			if tc.keys == "" {
				err = cmd.Process.Signal(syscall.SIGTERM)
			}
			gt.Must(t, err)
			err = cmd.Wait()
			if cmd.ProcessState.ExitCode() != tc.status || output.String() != tc.output {
				t.Errorf("%v: %.300s", err, &output)
			}
			if mode, err := unix.IoctlGetTermios(int(keyboard.Fd()), unix.TCGETS); err != nil || mode.Lflag&unix.ECHO == 0 {
				t.Errorf("the terminal was left raw: %v", err)
			}
		})
	}
}

func TestASlowPasteWithCRLFIsReadWhole(t *testing.T) {
	text, err := readKeys(bufio.NewReader(iotest.OneByteReader(strings.NewReader("0x01\r\n02\r\n\r\nls"))), io.Discard)
	if err != nil || string(text) != "0x01\n02\n" {
		t.Errorf("got %q, %v", text, err)
	}
}
