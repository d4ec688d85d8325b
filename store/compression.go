package store

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"sync"

	"github.com/klauspost/compress/zstd"
	bolt "go.etcd.io/bbolt"

	"github.com/clearwatch/clearwatch/verdict"
)

// A log's first records are plain JSON. Each later one is a zstd frame, which names its dictionary and has a checksum.
// A dictionary is a sample of the log itself, so it has this store's own signer, wallets, tokens and wording.
// The log takes a new one whenever its length has doubled, so even a billion records have only 26.

const (
	// firstDictionaryAt is the seq of the first record that is compressed. It is a power of two.
	firstDictionaryAt = 16
	dictionarySize    = 32 << 10
	// maxSampleSize keeps one large record from filling a dictionary.
	maxSampleSize = 8 << 10
	// maxRecordSize bounds what a damaged frame can allocate. No job is a tenth of that size.
	maxRecordSize = 128 << 20
)

// dictionariesBucket has each dictionary in gzip, by its id. It also has the id of each log's newest, by the log's name.
var dictionariesBucket = []byte("dictionaries")

var frameMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}

// compressor has a store's encoders and decoders, each of which is made when it is first needed.
// A dictionary's id comes from its content, so one from a transaction that was rolled back is never mistaken for another.
type compressor struct {
	mu       sync.Mutex
	decoders map[uint32]*zstd.Decoder
	encoders map[Log]dictionaryEncoder
}

type dictionaryEncoder struct {
	*zstd.Encoder
	id uint32
}

func newCompressor() *compressor {
	return &compressor{decoders: map[uint32]*zstd.Decoder{}, encoders: map[Log]dictionaryEncoder{}}
}

// compress returns what a log stores for a record.
func (c *compressor) compress(tx *bolt.Tx, l Log, record []byte) ([]byte, error) {
	newest := tx.Bucket(dictionariesBucket).Get([]byte(l))
	if len(newest) != len(numberKey(0)) || len(record) > maxRecordSize {
		return record, nil
	}
	encoder, err := c.encoder(tx, l, uint32(numberOf(newest)))
	if err != nil {
		return nil, err
	}
	return encoder.EncodeAll(exposeClaims(record), make([]byte, 0, len(record)/4)), nil
}

// expand returns a copy of the record for which a log has stored some bytes.
func (c *compressor) expand(tx *bolt.Tx, stored []byte) ([]byte, error) {
	if !bytes.HasPrefix(stored, frameMagic) {
		return bytes.Clone(stored), nil
	}
	var header zstd.Header
	if err := header.Decode(stored); err != nil {
		return nil, err
	}
	decoder, err := c.decoder(tx, header.DictionaryID)
	if err != nil {
		return nil, err
	}
	exposed, err := decoder.DecodeAll(stored, nil)
	if err != nil {
		return nil, err
	}
	return restoreClaims(exposed)
}

func (c *compressor) encoder(tx *bolt.Tx, l Log, id uint32) (*zstd.Encoder, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.encoders[l].id == id {
		return c.encoders[l].Encoder, nil
	}
	dictionary, err := readDictionary(tx, id)
	if err != nil {
		return nil, err
	}
	// The next level saves a hundredth more, for over twice the time.
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderDictRaw(id, dictionary), zstd.WithEncoderLevel(zstd.SpeedFastest),
		zstd.WithAllLitEntropyCompression(true), zstd.WithEncoderConcurrency(1),
		zstd.WithWindowSize(128<<10), zstd.WithLowerEncoderMem(true))
	if err != nil {
		return nil, err
	}
	c.encoders[l] = dictionaryEncoder{Encoder: encoder, id: id}
	return encoder, nil
}

func (c *compressor) decoder(tx *bolt.Tx, id uint32) (*zstd.Decoder, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if decoder, isMade := c.decoders[id]; isMade {
		return decoder, nil
	}
	dictionary, err := readDictionary(tx, id)
	if err != nil {
		return nil, err
	}
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderDictRaw(id, dictionary), zstd.WithDecoderMaxMemory(2*maxRecordSize))
	if err != nil {
		return nil, err
	}
	c.decoders[id] = decoder
	return decoder, nil
}

func readDictionary(tx *bolt.Tx, id uint32) (dictionary []byte, _ error) {
	content, err := gzip.NewReader(bytes.NewReader(tx.Bucket(dictionariesBucket).Get(numberKey(uint64(id)))))
	if err == nil {
		dictionary, err = io.ReadAll(content)
	}
	if err != nil {
		return nil, fmt.Errorf("the dictionary %08x is missing or damaged: %w", id, err)
	}
	return dictionary, nil
}

// checkNewestDictionaries reads those without which nothing more could be stored.
func checkNewestDictionaries(tx *bolt.Tx) error {
	for _, l := range logs {
		newest := tx.Bucket(dictionariesBucket).Get([]byte(l))
		if len(newest) != len(numberKey(0)) {
			continue
		}
		if _, err := readDictionary(tx, uint32(numberOf(newest))); err != nil {
			return err
		}
	}
	return nil
}

func isTimeForDictionary(seq uint64) bool {
	return seq >= firstDictionaryAt && bits.OnesCount64(seq) == 1
}

// sample returns the content of a dictionary, from the records before seq.
// It takes one record of each size, since those of one size are most often of one kind.
func (l Log) sample(v View, seq uint64) (dictionary []byte) {
	const (
		maxExamined = 256
		sizeStep    = 128
	)
	hasSize := map[int]bool{}
	examined := 0
	for before := range l.search(v.bolt, query{Paging: verdict.Paging{Before: seq}}) {
		record := exposeClaims(l.lookUp(v, before))
		if !hasSize[len(record)/sizeStep] {
			hasSize[len(record)/sizeStep] = true
			dictionary = append(dictionary, record[max(0, len(record)-maxSampleSize):]...)
		}
		examined++
		if examined == maxExamined || len(dictionary) >= dictionarySize {
			break
		}
	}
	return dictionary
}

// addDictionary makes a log's next dictionary, for the records from seq on.
func (l Log) addDictionary(tx Tx, seq uint64) error {
	dictionary := l.sample(tx.View, seq)
	hash := sha256.Sum256(dictionary)
	// To zstd, the id zero means no dictionary.
	id := numberKey(uint64(max(binary.BigEndian.Uint32(hash[:]), 1)))
	dictionaries := tx.bolt.Bucket(dictionariesBucket)
	if len(dictionary) == 0 || dictionaries.Get(id) != nil {
		return nil
	}
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write(dictionary)
	if err := errors.Join(err, writer.Close()); err != nil {
		return err
	}
	return errors.Join(dictionaries.Put(id, packed.Bytes()), dictionaries.Put([]byte(l), id))
}
