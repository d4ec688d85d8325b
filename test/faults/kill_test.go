//go:build linux

package faults

import (
	"fmt"
	"testing"
	"time"
)

// The kills are spread over several homes, since each check reads a whole log.
func TestKill(t *testing.T) {
	t.Parallel()
	for n := range sized(1, 4) {
		t.Run(fmt.Sprint("home ", n), func(t *testing.T) {
			t.Parallel()
			loaded(t, t.TempDir(), "").killRepeatedly(sized(10, 50))
		})
	}
}

// killRepeatedly kills the daemon at moments that the seed picks. One kill in five strikes while it starts.
func (r *rig) killRepeatedly(times int) {
	startUp := 200 * time.Millisecond
	for kills := 1; kills <= times; kills++ {
		strikesAStart := kills%5 == 3
		nextStrikesAStart := kills%5 == 2
		if strikesAStart {
			r.launch()
			time.Sleep(upTo(r.random, startUp))
		} else {
			time.Sleep(upTo(r.random, time.Second))
		}
		r.kill()
		if nextStrikesAStart {
			continue
		}
		killed := time.Now()
		r.start()
		startUp = time.Since(killed)
		// After the remaining kills nothing is awaited, so a daemon may be killed before it has answered anyone.
		if kills%10 == 0 {
			r.check("kill -9", killed)
		} else if kills%2 == 1 {
			r.answersAgain("kill -9", killed)
		}
	}
}

// A first start makes the tokens, the key, the store and the streams.
func TestKillDuringTheFirstStart(t *testing.T) {
	t.Parallel()
	r := newRig(t, t.TempDir(), "")
	// Each lives a little longer than the last, so that together they cover the whole start.
	var life time.Duration
	started := false
	for !started {
		select {
		case <-r.launch().ready:
			started = true
		case <-r.last.ended:
			t.Fatal("the daemon does not start")
		case <-time.After(life):
		}
		r.kill()
		life += upTo(r.random, sized(40*time.Millisecond, 8*time.Millisecond)+life/8)
	}
	killed := time.Now()
	r.start()
	r.load()
	r.check("kill -9 in a new home", killed)
}
