package store

import bolt "go.etcd.io/bbolt"

var valuesBucket = []byte("values") // name: JSON

// Value names a value that is read and written whole, so its owner must keep it small.
type Value[T any] string

// Read returns the value, which is the zero one at first.
func (r Value[T]) Read(s *Store) (value T, err error) {
	err = s.db.View(func(tx *bolt.Tx) (err error) {
		if bucket := tx.Bucket(valuesBucket); bucket != nil {
			value, err = get[T](bucket, []byte(r))
		}
		return err
	})
	return value, err
}

// Change commits what change does to the value, unless it fails.
func (r Value[T]) Change(s *Store, change func(*T) error) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		bucket, err := tx.CreateBucketIfNotExists(valuesBucket)
		if err != nil {
			return err
		}
		value, err := get[T](bucket, []byte(r))
		if err != nil {
			return err
		}
		if err := change(&value); err != nil {
			return err
		}
		return put(bucket, []byte(r), value)
	})
}
