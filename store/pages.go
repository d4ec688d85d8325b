package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	bolt "go.etcd.io/bbolt"
)

var errPages = errors.New("its pages do not fit together")

// checkPages checks that each page is in exactly one tree, or free. bbolt's own check believes the
// lengths and pointers that it reads, so one flipped bit can make it use all memory.
// It must not run beside a writer, since it reads the list of free pages.
func checkPages(tx *bolt.Tx, file io.ReaderAt) error {
	pageSize := tx.DB().Info().PageSize
	walk := pageWalk{tx: tx, file: file, pageSize: pageSize, used: make([]bool, tx.Size()/int64(pageSize))}
	if err := walk.tree(uint64(tx.Cursor().Bucket().Root())); err != nil {
		return err
	}
	err := tx.ForEach(func(_ []byte, bucket *bolt.Bucket) error {
		if bucket == nil || bucket.Root() == 0 { // A small table has no page of its own.
			return nil
		}
		return walk.tree(uint64(bucket.Root()))
	})
	if err != nil {
		return err
	}
	const headerPages = 2
	for id := headerPages; id < len(walk.used); id++ {
		page, err := tx.Page(id)
		if err != nil {
			return err
		}
		isFreeList := page.Type == "freelist" && !walk.used[id]
		if isFreeList && !walk.claim(page.ID, page.OverflowCount) {
			return errPages
		}
		isFree := page.Type == "free"
		if isFree == walk.used[id] {
			return errPages
		}
	}
	return readPages(tx)
}

type pageWalk struct {
	tx       *bolt.Tx
	file     io.ReaderAt
	pageSize int
	used     []bool // by page
}

// claim marks a page and those that it runs over into. It reports whether all of them exist and were unclaimed.
func (w *pageWalk) claim(first, overflow int) bool {
	for id := first; id <= first+overflow; id++ {
		if id >= len(w.used) || w.used[id] {
			return false
		}
		w.used[id] = true
	}
	return true
}

func (w *pageWalk) tree(root uint64) error {
	if root >= uint64(len(w.used)) {
		return errPages
	}
	page, err := w.tx.Page(int(root))
	switch {
	case err != nil:
		return err
	case !w.claim(page.ID, page.OverflowCount):
		return errPages
	case page.Type == "leaf":
		return nil
	case page.Type != "branch" || page.Count == 0:
		return errPages
	}
	// After the page's header comes an element for each child, which ends with the child's page number.
	const headerSize, elementSize, childOffset = 16, 16, 8
	elements := make([]byte, page.Count*elementSize)
	if _, err := w.file.ReadAt(elements, int64(page.ID*w.pageSize+headerSize)); err != nil {
		return err
	}
	for element := range slices.Chunk(elements, elementSize) {
		if err := w.tree(binary.NativeEndian.Uint64(element[childOffset:])); err != nil {
			return err
		}
	}
	return nil
}

// readPages walks every table, so that a bad page sets off the shield.
func readPages(tx *bolt.Tx) error {
	return tx.ForEach(func(name []byte, bucket *bolt.Bucket) error {
		// A small table must be one leaf, or a cursor could descend into it for ever.
		if bucket == nil || bucket.Root() == 0 && bucket.Stats().InlineBucketInuse == 0 {
			return errors.New("its list of tables is damaged")
		}
		cursor := bucket.Cursor()
		var previous []byte
		for key, value := cursor.First(); key != nil; key, value = cursor.Next() {
			if bytes.Compare(key, previous) <= 0 || len(key) > bolt.MaxKeySize || int64(len(value)) > tx.Size() {
				return fmt.Errorf("its table %.40q is damaged", name)
			}
			previous = key
		}
		return nil
	})
}
