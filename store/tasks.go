package store

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	json "github.com/go-json-experiment/json/v1"
	bolt "go.etcd.io/bbolt"
)

// MaxTaskBytes bounds all tasks together. Past it the oldest are dropped; their verdicts stay in the log.
const MaxTaskBytes = 32 << 20

// tasksBucket has each Task by its id: its JSON, a newline, and its body. The bucket's sequence is the size of all that it holds.
var tasksBucket = []byte("tasks")

// Task is a finished A2A task. Ids must sort by time, as those of UUID version 7 do.
type Task struct {
	ID, ContextID, State string
	At                   time.Time
	Body                 []byte `json:"-"`
}

// AddTask commits a new task, and drops the oldest to make room for it.
func (s *Store) AddTask(task Task) error {
	head, err := json.Marshal(task)
	if err != nil {
		return err
	}
	record := slices.Concat(head, []byte("\n"), task.Body)
	return s.db.Update(func(tx *bolt.Tx) error {
		tasks := tx.Bucket(tasksBucket)
		size := tasks.Sequence() + uint64(len(record))
		cursor := tasks.Cursor()
		for id, oldest := cursor.First(); id != nil && size > MaxTaskBytes; id, oldest = cursor.First() {
			size -= uint64(len(oldest))
			if err := cursor.Delete(); err != nil {
				return err
			}
		}
		return errors.Join(tasks.Put([]byte(task.ID), record), tasks.SetSequence(size))
	})
}

// Task returns the body of a task.
func (s *Store) Task(id string) (body []byte, err error) {
	err = s.db.View(func(tx *bolt.Tx) error {
		_, stored, found := bytes.Cut(tx.Bucket(tasksBucket).Get([]byte(id)), []byte("\n"))
		if !found {
			return fmt.Errorf("task: %w", ErrNotFound)
		}
		body = bytes.Clone(stored)
		return nil
	})
	return body, err
}

// Tasks returns every task without its body, newest first.
func (s *Store) Tasks() (tasks []Task, err error) {
	err = s.db.View(func(tx *bolt.Tx) error {
		cursor := tx.Bucket(tasksBucket).Cursor()
		for id, record := cursor.Last(); id != nil; id, record = cursor.Prev() {
			var task Task
			head, _, _ := bytes.Cut(record, []byte("\n"))
			if err := json.Unmarshal(head, &task); err != nil {
				return err
			}
			tasks = append(tasks, task)
		}
		return nil
	})
	return tasks, err
}
