package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	bolt "go.etcd.io/bbolt"
)

// bbolt believes the lengths and pointers that it reads, and so does its own check. One flipped bit can make it
// use all memory, or take a record from outside its page. So this file reads the pages by bbolt's file format.
//
// A page is a header, an element for each record or child, and then their keys and values, with no room between them.
const (
	// A page's header has its number (8 bytes), its kind (2), its count of elements (2) and of further pages (4).
	pageHeaderSize = 16
	elementSize    = 16
	// A table's header has the number of its root page (8 bytes), and its sequence (8).
	tableHeaderSize = 16

	// A branch's element is a position (4 bytes), a key's size (4) and a child's page number (8).
	branchPage = 0x01
	// A leaf's element is flags (4 bytes), a position (4), a key's size (4) and a value's size (4).
	leafPage = 0x02
)

var errPages = errors.New("its pages do not fit together")

// checkTableList checks the pages that list the tables, which also hold each small table whole.
func checkTableList(tx *bolt.Tx, file io.ReaderAt) error {
	return newPageWalk(tx, file).tree(rootOf(tx), checkSmallTable)
}

// checkPages checks that each page is well formed, and is in exactly one tree or free.
// It must not run beside a writer, since it reads the list of free pages.
func checkPages(tx *bolt.Tx, file io.ReaderAt) error {
	walk := newPageWalk(tx, file)
	err := walk.tree(rootOf(tx), func(table []byte) error {
		if err := checkSmallTable(table); err != nil {
			return err
		}
		root := binary.NativeEndian.Uint64(table)
		if root == 0 {
			return nil
		}
		return walk.tree(root, ignoreValue)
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

func rootOf(tx *bolt.Tx) uint64 { return uint64(tx.Cursor().Bucket().Root()) }

func ignoreValue([]byte) error { return nil }

// checkSmallTable checks an entry of the list of tables. A table with no root page has its one leaf in that entry.
func checkSmallTable(table []byte) error {
	if len(table) < tableHeaderSize {
		return errPages
	}
	if binary.NativeEndian.Uint64(table) != 0 {
		return nil
	}
	leaf := table[tableHeaderSize:]
	end, err := readLeaf(leaf, ignoreValue)
	if err == nil && end != len(leaf) {
		return errPages
	}
	return err
}

type pageWalk struct {
	tx       *bolt.Tx
	file     io.ReaderAt
	pageSize int
	used     []bool // a flag for each page, by its number
}

func newPageWalk(tx *bolt.Tx, file io.ReaderAt) *pageWalk {
	pageSize := tx.DB().Info().PageSize
	return &pageWalk{tx: tx, file: file, pageSize: pageSize, used: make([]bool, tx.Size()/int64(pageSize))}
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

// tree claims and checks the pages under root, and gives each of their values to visit.
func (w *pageWalk) tree(root uint64, visit func(value []byte) error) error {
	if root >= uint64(len(w.used)) {
		return errPages
	}
	info, err := w.tx.Page(int(root))
	if err != nil {
		return err
	}
	if info.Type == "free" || !w.claim(int(root), info.OverflowCount) {
		return errPages
	}
	page := make([]byte, (1+info.OverflowCount)*w.pageSize)
	if _, err := w.file.ReadAt(page, int64(root)*int64(w.pageSize)); err != nil {
		return err
	}
	if info.Type == "leaf" {
		_, err := readLeaf(page, visit)
		return err
	}
	return readBranch(page, func(child uint64) error { return w.tree(child, visit) })
}

// countElements returns the number of elements in a page, which must be of the given kind and have room for them.
func countElements(page []byte, kind uint16) (int, error) {
	if len(page) < pageHeaderSize || binary.NativeEndian.Uint16(page[8:]) != kind {
		return 0, errPages
	}
	count := int(binary.NativeEndian.Uint16(page[10:]))
	if pageHeaderSize+count*elementSize > len(page) {
		return 0, errPages
	}
	return count, nil
}

func wordAt(page []byte, offset int) int { return int(binary.NativeEndian.Uint32(page[offset:])) }

// readLeaf gives each value of a leaf to visit, and returns where the last one ends.
func readLeaf(page []byte, visit func(value []byte) error) (end int, err error) {
	count, err := countElements(page, leafPage)
	if err != nil {
		return 0, err
	}
	end = pageHeaderSize + count*elementSize
	for i := range count {
		element := pageHeaderSize + i*elementSize
		keyStart := element + wordAt(page, element+4)
		valueStart := keyStart + wordAt(page, element+8)
		valueEnd := valueStart + wordAt(page, element+12)
		if keyStart != end || valueEnd > len(page) {
			return 0, errPages
		}
		if err := visit(page[valueStart:valueEnd]); err != nil {
			return 0, err
		}
		end = valueEnd
	}
	return end, nil
}

// readBranch gives the number of each child of a branch to visit.
func readBranch(page []byte, visit func(child uint64) error) error {
	count, err := countElements(page, branchPage)
	if err != nil || count == 0 {
		return errPages
	}
	end := pageHeaderSize + count*elementSize
	for i := range count {
		element := pageHeaderSize + i*elementSize
		keyStart := element + wordAt(page, element)
		keyEnd := keyStart + wordAt(page, element+4)
		if keyStart != end || keyEnd > len(page) {
			return errPages
		}
		if err := visit(binary.NativeEndian.Uint64(page[element+8:])); err != nil {
			return err
		}
		end = keyEnd
	}
	return nil
}

// readPages walks every table, so that recoverDamage meets any bad page. It also seeks each key,
// since a damaged key in a branch would hide the records beneath it from every search.
func readPages(tx *bolt.Tx) error {
	return tx.ForEach(func(name []byte, bucket *bolt.Bucket) error {
		if bucket == nil {
			return errors.New("its list of tables is damaged")
		}
		cursor := bucket.Cursor()
		seeker := bucket.Cursor()
		var previous []byte
		for key, value := cursor.First(); key != nil; key, value = cursor.Next() {
			isSound := len(key) <= bolt.MaxKeySize && int64(len(value)) <= tx.Size() && bytes.Compare(previous, key) < 0
			if isSound {
				found, _ := seeker.Seek(key)
				isSound = bytes.Equal(found, key)
			}
			if !isSound {
				return fmt.Errorf("its table %.40q is damaged", name)
			}
			previous = key
		}
		return nil
	})
}
