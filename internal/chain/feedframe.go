package chain

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/ethereum/go-ethereum/core/types"
	json "github.com/go-json-experiment/json/v1"
)

// These numbers and limits are Nitro's.
const (
	feedVersion = 1
	// headerKindL2 marks an L2 message. Messages of the other kinds come from Ethereum.
	headerKindL2 = 3
	// The first byte of an L2 message says whether it is a batch or a signed transaction.
	l2KindBatch    = 3
	l2KindSignedTx = 4
	// Each message in a batch follows its size, which takes l2SizeBytes.
	l2SizeBytes  = 8
	maxL2Depth   = 16
	maxL2Message = 256 << 10
)

// Sequenced is one message of the feed: what went into one block.
type Sequenced struct {
	Number       uint64
	Time         time.Time
	Transactions []Transaction
}

// feedFrame is the part of a frame of the feed that clearwatch uses.
type feedFrame struct {
	Version  int
	Messages []struct {
		SequenceNumber uint64
		Message        struct {
			Message struct {
				Header struct{ Kind, Timestamp int64 }
				L2Msg  []byte
			}
		}
	}
}

func decodeFeedFrame(text []byte, signer types.Signer) ([]Sequenced, error) {
	var frame feedFrame
	if json.Unmarshal(text, &frame) != nil || frame.Version != feedVersion {
		return nil, errors.New("it sent something that is not a frame of the sequencer feed, version 1")
	}
	messages := make([]Sequenced, len(frame.Messages))
	for i, entry := range frame.Messages {
		message := entry.Message.Message
		messages[i] = Sequenced{Number: entry.SequenceNumber, Time: time.Unix(message.Header.Timestamp, 0)}
		if message.Header.Kind == headerKindL2 {
			messages[i].Transactions = decodeL2Message(message.L2Msg, signer, 0)
		}
	}
	return messages, nil
}

// decodeL2Message finds the signed transactions in an L2 message, and passes over all else.
func decodeL2Message(message []byte, signer types.Signer, depth int) []Transaction {
	if len(message) == 0 || len(message) > maxL2Message {
		return nil
	}
	body := message[1:]
	switch message[0] {
	case l2KindSignedTx:
		tx, err := decodeSignedTx(body, signer)
		if err != nil {
			return nil
		}
		return []Transaction{tx}
	case l2KindBatch:
		return decodeL2Batch(body, signer, depth)
	default:
		return nil
	}
}

// decodeL2Batch reads the messages of a batch, up to the first that is cut short.
func decodeL2Batch(batch []byte, signer types.Signer, depth int) []Transaction {
	if depth >= maxL2Depth {
		return nil
	}
	var txs []Transaction
	for len(batch) >= l2SizeBytes {
		size := binary.BigEndian.Uint64(batch)
		batch = batch[l2SizeBytes:]
		if size > uint64(len(batch)) {
			break
		}
		txs = append(txs, decodeL2Message(batch[:size], signer, depth+1)...)
		batch = batch[size:]
	}
	return txs
}

// decodeSignedTx gives a transaction the form in which a node would report it.
func decodeSignedTx(raw []byte, signer types.Signer) (Transaction, error) {
	var decoded types.Transaction
	if err := decoded.UnmarshalBinary(raw); err != nil {
		return Transaction{}, err
	}
	text, err := decoded.MarshalJSON()
	if err != nil {
		return Transaction{}, err
	}
	var tx Transaction
	if err := json.Unmarshal(text, &tx); err != nil {
		return Transaction{}, err
	}
	tx.From, err = types.Sender(signer, &decoded)
	return tx, err
}
