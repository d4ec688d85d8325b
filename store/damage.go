package store

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"

	bolt "go.etcd.io/bbolt"
)

// LostError reports a store that is missing or damaged. Going on without it would free every budget.
type LostError struct {
	Path  string
	Cause string // a clause, such as "the file is empty"
}

func (e *LostError) Error() string {
	return fmt.Sprintf("the store %s is lost (%s): put your newest backup in its place with clearwatch restore FILE, "+
		"or start anew, with empty budgets and an empty log, with clearwatch reset", e.Path, e.Cause)
}

// recoverDamage runs a step that reads the file at path. bbolt answers a bad page with a panic, and the system
// answers a page past the file's end with a fault. Both become a *LostError, and any other panic goes on.
func recoverDamage(path string, step func() error) (err error) {
	previous := debug.SetPanicOnFault(true)
	defer debug.SetPanicOnFault(previous)
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		_, isFault := cause.(interface{ Addr() uintptr })
		if !isFault && !panickedInBolt() {
			panic(cause)
		}
		err = &LostError{Path: path, Cause: "one of its pages cannot be read"}
	}()
	return step()
}

// panickedInBolt reports whether the panic that is being recovered was raised by bbolt's own code.
func panickedInBolt() bool {
	callers := make([]uintptr, 32)
	// The frames to skip are those of runtime.Callers, this function, and the deferred one.
	const ownFrames = 3
	frames := runtime.CallersFrames(callers[:runtime.Callers(ownFrames, callers)])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "runtime.") {
			return strings.HasPrefix(frame.Function, "go.etcd.io/bbolt")
		}
	}
}

// database is a bbolt file whose transactions run under recoverDamage. Once one has met a bad page, no other
// is started, because bbolt may have been stopped with its locks held.
type database struct {
	*bolt.DB

	once sync.Once
	// lost is closed once loss is set.
	lost chan struct{}
	loss error
}

func (d *database) View(read func(*bolt.Tx) error) error {
	return d.run(func() error { return d.DB.View(read) })
}

func (d *database) Update(write func(*bolt.Tx) error) error {
	return d.run(func() error {
		return d.DB.Update(func(tx *bolt.Tx) error {
			d.AllocSize = growthStep(tx.Size())
			return write(tx)
		})
	})
}

// growthStep is how much a file grows at a time. Under a large mapping, bbolt would grow even a new store by its largest step.
func growthStep(size int64) int {
	const largestStep = 16 << 20
	return int(min(size/32, largestStep))
}

func (d *database) Close() error { return d.run(d.DB.Close) }

func (d *database) run(step func() error) error {
	select {
	case <-d.lost:
		return d.loss
	default:
	}
	hasReturned := false
	err := recoverDamage(d.Path(), func() error {
		err := step()
		hasReturned = true
		return err
	})
	if !hasReturned {
		d.once.Do(func() {
			d.loss = err
			close(d.lost)
		})
	}
	return err
}

// Lost returns a channel that closes when a transaction meets a bad page. Every later one fails with Loss.
func (s *Store) Lost() <-chan struct{} { return s.db.lost }

// Loss waits for Lost, and returns the *LostError.
func (s *Store) Loss() error {
	<-s.db.lost
	return s.db.loss
}
