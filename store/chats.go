package store

import (
	"bytes"

	json "github.com/go-json-experiment/json/v1"
)

func chatPrefix(target string) string { return "chat " + target + " " }

// PutChatMessage keeps the record of a message with buttons, which was sent to a target, under the chat's id for it.
func (s *Store) PutChatMessage(target, id string, record any) error {
	return s.SetCursor(chatPrefix(target)+id, record)
}

// DeleteChatMessage forgets a message.
func (s *Store) DeleteChatMessage(target, id string) error {
	return s.Update(func(tx Tx) error { return tx.bolt.Bucket(cursorsBucket).Delete([]byte(chatPrefix(target) + id)) })
}

// ChatMessages returns the records of a target's messages.
func (s *Store) ChatMessages(target string) (records []json.RawMessage, err error) {
	prefix := []byte(chatPrefix(target))
	err = s.View(func(view View) error {
		cursor := view.bolt.Bucket(cursorsBucket).Cursor()
		for key, record := cursor.Seek(prefix); bytes.HasPrefix(key, prefix); key, record = cursor.Next() {
			records = append(records, bytes.Clone(record))
		}
		return nil
	})
	return records, err
}
