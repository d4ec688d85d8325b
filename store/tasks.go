package store

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	json "github.com/go-json-experiment/json/v1"
	bolt "go.etcd.io/bbolt"

	"github.com/clearwatch/clearwatch/verdict"
)

// MaxTaskBytes bounds all tasks together. Past it the oldest are dropped; their verdicts stay in the log.
const MaxTaskBytes = 32 << 20

// tasksBucket has each Task by its id: its JSON, a newline, and its body. The bucket's sequence is the size of all that it holds.
var tasksBucket = []byte("tasks")

// Task is a finished A2A task. Ids must sort by time, as those of UUID version 7 do.
type Task struct {
	ID, ContextID, State string
	// Agent is the name of the agent that asked, and is empty for the operator.
	Agent string
	At    time.Time
	Body  []byte `json:"-"`
}

// parseTask reads a record, whose bytes the task's body shares. An earlier release named no agent, and had only the default one.
func parseTask(record []byte) (Task, error) {
	head, body, _ := bytes.Cut(record, []byte("\n"))
	task := Task{Agent: verdict.DefaultAgent, Body: body}
	err := json.Unmarshal(head, &task)
	return task, err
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

// Task returns a task with its body.
func (s *Store) Task(id string) (task Task, err error) {
	err = s.db.View(func(tx *bolt.Tx) (err error) {
		record := tx.Bucket(tasksBucket).Get([]byte(id))
		if record == nil {
			return fmt.Errorf("task: %w", ErrNotFound)
		}
		task, err = parseTask(bytes.Clone(record))
		return err
	})
	return task, err
}

// Tasks returns every task without its body, newest first.
func (s *Store) Tasks() (tasks []Task, err error) {
	err = s.db.View(func(tx *bolt.Tx) error {
		cursor := tx.Bucket(tasksBucket).Cursor()
		for id, record := cursor.Last(); id != nil; id, record = cursor.Prev() {
			task, err := parseTask(record)
			if err != nil {
				return err
			}
			task.Body = nil
			tasks = append(tasks, task)
		}
		return nil
	})
	return tasks, err
}

// DropTasks deletes the tasks of an agent. Their verdicts stay in the log.
func (s *Store) DropTasks(agent string) error {
	all, err := s.Tasks()
	if err != nil {
		return err
	}
	return s.db.Update(func(tx *bolt.Tx) error {
		tasks := tx.Bucket(tasksBucket)
		size := tasks.Sequence()
		for _, task := range all {
			if task.Agent != agent {
				continue
			}
			size -= uint64(len(tasks.Get([]byte(task.ID))))
			if err := tasks.Delete([]byte(task.ID)); err != nil {
				return err
			}
		}
		return tasks.SetSequence(size)
	})
}
