package store

import (
	"bytes"
	"encoding/binary"

	json "github.com/go-json-experiment/json/v1"
	bolt "go.etcd.io/bbolt"
)

// get decodes a record, and gives the zero value if there is none.
func get[T any](bucket *bolt.Bucket, key []byte) (value T, err error) {
	if stored := bucket.Get(key); stored != nil {
		err = json.Unmarshal(stored, &value)
	}
	return value, err
}

func put(bucket *bolt.Bucket, key []byte, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return bucket.Put(key, encoded)
}

// each decodes the values whose keys start with prefix.
func each[T any](bucket *bolt.Bucket, prefix []byte, visit func(key []byte, value T)) error {
	cursor := bucket.Cursor()
	for key, stored := cursor.Seek(prefix); key != nil && bytes.HasPrefix(key, prefix); key, stored = cursor.Next() {
		var value T
		if err := json.Unmarshal(stored, &value); err != nil {
			return err
		}
		visit(bytes.Clone(key), value)
	}
	return nil
}

// seekAtOrBefore moves a cursor to a key, or else to the last one before it.
func seekAtOrBefore(cursor *bolt.Cursor, target []byte) (key, value []byte) {
	key, value = cursor.Seek(target)
	if key == nil {
		return cursor.Last()
	}
	if !bytes.Equal(key, target) {
		return cursor.Prev()
	}
	return key, value
}

// numberKey is big-endian, so that it sorts as its number does.
func numberKey(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

// numberOf reads the number with which a key starts.
func numberOf(k []byte) uint64 { return binary.BigEndian.Uint64(k) }
