package store

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/clearwatch/clearwatch/internal/newfile"
)

// lockTimeout is how long an open waits for another process to close the file.
const lockTimeout = 2 * time.Second

// mmapHeadroom is address space, not memory or disk. A commit that outgrows the file's mapping
// has to wait for every reader, and a backup or an audit reads for long.
const mmapHeadroom = 64 << 30

// Open opens the store of the given signer, and makes it if there is none.
func Open(path, signer string) (*Store, error) {
	if err := Create(path, signer); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return OpenExisting(path, signer, slog.Default())
}

// Create makes an empty store, whole or not at all. If path is taken, the error is fs.ErrExist.
func Create(path, signer string) error {
	return newfile.Write(path, func(file *os.File) error {
		s, err := open(file.Name(), signer, slog.Default())
		if err != nil {
			return err
		}
		return s.Close()
	})
}

// OpenExisting opens the store of the given signer. For one that is missing or damaged it returns a *LostError, and writes nothing.
// It first migrates one of an earlier format, and tells the log how far that has got. It also compacts one that is largely unused.
func OpenExisting(path, signer string, log *slog.Logger) (*Store, error) {
	if _, err := Inspect(path, signer, lockTimeout); err != nil {
		return nil, err
	}
	s, err := open(path, signer, log)
	if err != nil {
		return nil, err
	}
	isReplaced, err := s.compact(log)
	if err != nil {
		log.Warn("the store has much free space, and could not be compacted", "err", err)
	}
	if !isReplaced {
		return s, nil
	}
	if err := s.Close(); err != nil {
		return nil, err
	}
	return open(path, signer, log)
}

func open(path, signer string, log *slog.Logger) (*Store, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	options := &bolt.Options{
		Timeout:         lockTimeout,
		FreelistType:    bolt.FreelistMapType,
		InitialMmapSize: int(info.Size()) + mmapHeadroom,
	}
	file, err := bolt.Open(path, 0o600, options)
	if errors.Is(err, syscall.ENOMEM) {
		// The process has a limit on its address space.
		options.InitialMmapSize = 0
		file, err = bolt.Open(path, 0o600, options)
	}
	if err != nil {
		return nil, explainOpen(path, err)
	}
	s := &Store{db: &database{DB: file, lost: make(chan struct{})}, compressor: newCompressor(), changed: make(chan struct{})}
	if err := s.prepare(signer, log); err != nil {
		// Closing can only repeat the error.
		_ = s.Close()
		return nil, fmt.Errorf("open store %s: %w", path, err)
	}
	return s, nil
}
