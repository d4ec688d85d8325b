package store

import (
	"fmt"
	"os"
	"time"

	bolt "go.etcd.io/bbolt"
)

// failureMemory is how long a failed commit counts against the store. On a full
// disk an empty commit still finds free pages, where a verdict does not.
const failureMemory = 30 * time.Second

// Writable reports why a verdict could not be kept now. It commits to find out.
func (s *Store) Writable() error {
	s.mu.Lock()
	err := s.failure
	failedAt := s.failedAt
	s.mu.Unlock()
	if time.Since(failedAt) > failureMemory {
		err = s.db.Update(func(tx *bolt.Tx) error {
			// A deleted file takes writes, and loses them all.
			_, err := os.Stat(tx.DB().Path())
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("the store cannot be written: %w", err)
	}
	return nil
}
