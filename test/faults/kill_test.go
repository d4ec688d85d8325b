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
			r := loaded(t, t.TempDir(), "")
			startUp := 200 * time.Millisecond
			for kills := 1; kills <= sized(10, 50); kills++ {
				if kills%5 == 3 { // the one before this has not been followed by a start
					r.launch()
					time.Sleep(upTo(r.random, startUp))
				} else {
					time.Sleep(upTo(r.random, time.Second))
				}
				if r.kill(); kills%5 == 2 {
					continue
				}
				killed := time.Now()
				r.start()
				if startUp = time.Since(killed); kills%10 == 0 {
					r.check("kill -9", killed)
				} else if kills%2 == 1 { // the others may be killed before they have answered anyone
					r.answersAgain("kill -9", killed)
				}
			}
		})
	}
}

// A first start makes the tokens, the key, the store and the streams.
func TestKillDuringTheFirstStart(t *testing.T) {
	t.Parallel()
	r := newRig(t, t.TempDir(), "")
	// Each lives a little longer than the last, so that together they cover the whole start.
	for life, started := time.Duration(0), false; !started; life += upTo(r.random, sized(40*time.Millisecond, 8*time.Millisecond)+life/8) {
		select {
		case <-r.launch().ready:
			started = true
		case <-r.last.ended:
			t.Fatal("the daemon does not start")
		case <-time.After(life):
		}
		r.kill()
	}
	killed := time.Now()
	r.start()
	r.load()
	r.check("kill -9 in a new home", killed)
}
