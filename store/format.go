package store

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"

	bolt "go.etcd.io/bbolt"

	"github.com/clearwatch/clearwatch/store/ledger"
)

// Format is the version of the file's layout. A release that changes the layout
// raises it, and migrates every earlier one.
const Format = 4

var errNotStore = errors.New("it is not a clearwatch store")

var (
	metaBucket = []byte("meta")
	formatKey  = []byte("format")
	signerKey  = []byte("signer")
	headKey    = []byte("head") // the responseHash of the newest verdict
)

// format2Buckets lists the buckets that every store has from format 2 on, apart from those of the logs.
var format2Buckets = [][]byte{
	metaBucket,
	ledger.Bucket,
	payeesBucket,
	sentBucket,
	sentByVerdictBucket,
	sentByBlockBucket,
	cursorsBucket,
	reliancesBucket,
	includesBucket,
	tasksBucket,
}

// bucketsOf lists the buckets that a store of some format must have.
func bucketsOf(format int) [][]byte {
	buckets := slices.Concat(Verdicts.buckets(), Alerts.buckets())
	if format >= 2 {
		buckets = append(buckets, format2Buckets...)
	}
	if format >= 3 {
		buckets = append(buckets, format3Buckets...)
	}
	if format >= 4 {
		return append(buckets, format4Buckets...)
	}
	return append(buckets, Verdicts.oldTermsBucket(), Alerts.oldTermsBucket())
}

// prepare makes a new store, or migrates an older one. It writes nothing to a file that it refuses.
func (s *Store) prepare(signer string, log *slog.Logger) error {
	// The format stays zero for a new file.
	var format int
	err := s.db.View(func(tx *bolt.Tx) (err error) {
		if first, _ := tx.Cursor().First(); first != nil {
			format, err = checkMeta(tx.Bucket(metaBucket), signer)
		}
		return err
	})
	if err != nil {
		return err
	}
	if format < Format {
		err = s.db.Update(func(tx *bolt.Tx) error { return raiseFormat(tx, format, signer) })
	}
	if err != nil {
		return err
	}
	if err := s.runMigrationSteps(reindexingSteps, reindexingKey, log); err != nil {
		return err
	}
	return s.runMigrationSteps(migrationSteps, migrationKey, log)
}

// raiseFormat gives a file the present format, so that no earlier release writes to it while its migration steps are under way.
func raiseFormat(tx *bolt.Tx, from int, signer string) error {
	for _, name := range bucketsOf(Format) {
		if _, err := tx.CreateBucketIfNotExists(name); err != nil {
			return err
		}
	}
	meta := tx.Bucket(metaBucket)
	if err := meta.Put(formatKey, []byte(strconv.Itoa(Format))); err != nil {
		return err
	}
	if from == 0 {
		return meta.Put(signerKey, []byte(signer))
	}
	if from == 1 {
		if err := migrateFormat1(tx); err != nil {
			return fmt.Errorf("migrate it from format 1, which is left as it was: %w", err)
		}
	}
	if err := put(meta, reindexingKey, migrationPlace{}); err != nil {
		return err
	}
	// A migration that an earlier release began goes on where it was.
	if meta.Get(migrationKey) != nil {
		return nil
	}
	return put(meta, migrationKey, migrationPlace{Step: firstStepFrom(from)})
}

// checkMeta returns the format of a store that this release can open for the signer.
func checkMeta(meta *bolt.Bucket, signer string) (format int, err error) {
	if meta == nil {
		return 0, errNotStore
	}
	format, err = strconv.Atoi(string(meta.Get(formatKey)))
	switch {
	case err != nil || format < 1:
		return 0, errNotStore
	case format > Format:
		return 0, fmt.Errorf("%w (format %d; this one reads up to %d): upgrade clearwatch", ErrNewerFormat, format, Format)
	}
	if stored := string(meta.Get(signerKey)); stored != signer {
		return 0, fmt.Errorf("its verdicts were signed by %s, but the identity key is that of %s: restore the original key", stored, signer)
	}
	return format, nil
}
