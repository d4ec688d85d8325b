package store

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"

	bolt "go.etcd.io/bbolt"
)

// valuesBucket has each Value's JSON under its name, and the checksum of that JSON under the name with checksumSuffix.
var valuesBucket = []byte("values")

// valueNamesKey, in the meta bucket, has a checksum of the keys of valuesBucket, since a value can vanish with its own checksum.
var valueNamesKey = []byte("valueNames")

// checksumSuffix ends the key of a value's checksum, which keeps a flipped bit from bringing back a revoked delegation.
// A value that an earlier release wrote has none.
const checksumSuffix = ".crc"

// Value names a value that is read and written whole, so its owner must keep it small.
type Value[T any] string

// Read returns the value, which is the zero one at first.
func (v Value[T]) Read(s *Store) (value T, err error) {
	err = s.db.View(func(tx *bolt.Tx) (err error) {
		if bucket := tx.Bucket(valuesBucket); bucket != nil {
			value, err = v.get(bucket)
		}
		return err
	})
	return value, err
}

// Change commits what change does to the value, unless it fails.
func (v Value[T]) Change(s *Store, change func(*T) error) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		bucket, err := tx.CreateBucketIfNotExists(valuesBucket)
		if err != nil {
			return err
		}
		value, err := v.get(bucket)
		if err != nil {
			return err
		}
		if err := change(&value); err != nil {
			return err
		}
		if err := put(bucket, []byte(v), value); err != nil {
			return err
		}
		if err := bucket.Put([]byte(v+checksumSuffix), checksumOfValue(bucket, string(v))); err != nil {
			return err
		}
		return tx.Bucket(metaBucket).Put(valueNamesKey, checksumOfNames(bucket))
	})
}

func (v Value[T]) get(bucket *bolt.Bucket) (value T, _ error) {
	if err := checkValue(bucket, string(v)); err != nil {
		return value, err
	}
	return get[T](bucket, []byte(v))
}

func checksumOfValue(bucket *bolt.Bucket, name string) []byte {
	return numberKey(uint64(crc32.ChecksumIEEE(bucket.Get([]byte(name)))))
}

func checkValue(bucket *bolt.Bucket, name string) error {
	stored := bucket.Get([]byte(name + checksumSuffix))
	if stored != nil && !bytes.Equal(stored, checksumOfValue(bucket, name)) {
		return fmt.Errorf("the record %.40q is damaged", name)
	}
	return nil
}

func checksumOfNames(bucket *bolt.Bucket) []byte {
	var sum uint32
	cursor := bucket.Cursor()
	for name, _ := cursor.First(); name != nil; name, _ = cursor.Next() {
		sum = crc32.Update(sum, crc32.IEEETable, name)
	}
	return numberKey(uint64(sum))
}

func checkValues(tx *bolt.Tx) error {
	bucket := tx.Bucket(valuesBucket)
	written := tx.Bucket(metaBucket).Get(valueNamesKey)
	if written != nil && (bucket == nil || !bytes.Equal(written, checksumOfNames(bucket))) {
		return errors.New("some of its records are missing")
	}
	if bucket == nil {
		return nil
	}
	return bucket.ForEach(func(name, _ []byte) error { return checkValue(bucket, string(name)) })
}
