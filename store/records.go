package store

import (
	"bytes"
	"encoding/json"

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
	for k, stored := cursor.Seek(prefix); k != nil && bytes.HasPrefix(k, prefix); k, stored = cursor.Next() {
		var value T
		if err := json.Unmarshal(stored, &value); err != nil {
			return err
		}
		visit(bytes.Clone(k), value)
	}
	return nil
}
