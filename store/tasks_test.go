package store

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"testing"
)

func TestOldestTasksMakeRoom(t *testing.T) {
	path := filepath.Join(t.TempDir(), "store")
	// Three such tasks fit, and four do not.
	body := bytes.Repeat([]byte("a line\n"), MaxTaskBytes/25)
	for i := range 5 {
		s, err := Open(path, identity.DID())
		must(t, err)
		must(t, errors.Join(s.AddTask(Task{ID: fmt.Sprint(i), ContextID: "two\nlines", Body: body}), s.Close()))
	}
	s, err := Open(path, identity.DID())
	must(t, err)
	defer s.Close()
	tasks, err := s.Tasks()
	must(t, err)
	if len(tasks) != 3 || tasks[0].ID != "4" || tasks[2].ID != "2" {
		t.Errorf("kept %+v", tasks)
	}
	if got, err := s.Task("2"); err != nil || !bytes.Equal(got.Body, body) {
		t.Errorf("read %d bytes of %d: %v", len(got.Body), len(body), err)
	}
	if _, err := s.Task("1"); !errors.Is(err, ErrNotFound) {
		t.Errorf("a dropped task gives %v", err)
	}
}
