//go:build linux

package faults

import (
	"bufio"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/clearwatch/clearwatch/daemon/home"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// process is one run of the daemon.
type process struct {
	*exec.Cmd
	ready, ended chan struct{}
	http, nats   string // set once it is ready

	mu       sync.Mutex
	troubles []string // the last of its log, less what is routine
}

var running = regexp.MustCompile(`is running.* http=(\S+) nats=(\S+)`)

func program(h home.Home, args ...string) *exec.Cmd {
	self, _ := os.Executable()
	cmd := exec.Command(self, args...)
	cmd.Env = []string{asProgram + "=1", "CLEARWATCH_HOME=" + string(h)}
	// The signal makes sure that a test that times out leaves nothing running.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

func launch(t *testing.T, h home.Home) *process {
	t.Helper()
	p := &process{Cmd: program(h, "run"), ready: make(chan struct{}), ended: make(chan struct{})}
	log, err := p.StderrPipe()
	gt.Must(t, errors.Join(err, p.Start()))
	go func() {
		defer close(p.ended)
		lines := bufio.NewScanner(log)
		lines.Buffer(nil, 1<<20)
		for lines.Scan() {
			if found := running.FindStringSubmatch(lines.Text()); found != nil {
				p.http = found[1]
				p.nats = found[2]
				close(p.ready)
			} else if !strings.Contains(lines.Text(), "INFO") {
				p.note(t, lines.Text())
			}
		}
		// ProcessState has the outcome.
		_ = p.Wait()
	}()
	return p
}

var crash = regexp.MustCompile(`crashed|^panic|panic serving|^fatal error|DATA RACE`)

func (p *process) note(t *testing.T, line string) {
	if crash.MatchString(line) {
		t.Errorf("the daemon logs: %s", line)
	}
	const most = 25
	p.mu.Lock()
	defer p.mu.Unlock()
	p.troubles = append(p.troubles[max(0, len(p.troubles)-most):], line)
}

func (p *process) log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return strings.Join(p.troubles, "\n")
}

// starts reports whether the daemon opens its ports, rather than ends.
func (p *process) starts() bool {
	select {
	case <-p.ready:
		return true
	case <-p.ended:
	case <-time.After(resumeLimit):
	}
	return false
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

func (p *process) kill() {
	// The process may have ended already.
	_ = p.Process.Kill()
	<-p.ended
}

// stop wants a clean end, and soon.
func (p *process) stop(t *testing.T) {
	t.Helper()
	gt.Must(t, p.Process.Signal(syscall.SIGTERM))
	select {
	case <-p.ended:
	case <-time.After(resumeLimit):
		t.Fatal("the daemon does not stop")
	}
	if !p.ProcessState.Success() {
		t.Fatalf("the daemon stopped with %s", p.ProcessState)
	}
}
