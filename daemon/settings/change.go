package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/newfile"
	"github.com/clearwatch/clearwatch/internal/request"
)

// Change makes changes to the file, and then reloads it. One that cannot be made gives a *request.Error, and nothing is written.
func (s *Settings) Change(changes ...config.Change) (Report, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edited, err := s.edit(changes)
	if err != nil {
		return Report{}, err
	}
	if len(edited.Changes) > 0 {
		if err := rewrite(s.options.Path(), edited.Content); err != nil {
			return Report{}, &request.Error{Cause: fmt.Errorf("nothing was changed, since the daemon cannot write the config: %w", err)}
		}
		s.options.Log.Info("the operator changed the config", "changes", edited.Changes)
	}
	report, err := s.apply(edited.Config)
	report.Changes = edited.Changes
	return report, err
}

// edit works out the new file, and fails unless that could be put in force.
func (s *Settings) edit(changes []config.Change) (config.Edited, error) {
	content, err := s.read()
	if err != nil {
		return config.Edited{}, &request.Error{Cause: err}
	}
	edited, err := config.Edit(content, changes...)
	if err != nil {
		return config.Edited{}, &request.Error{Cause: err}
	}
	_, err = s.policyOf(edited.Config)
	return edited, err
}

// rewrite replaces a file at once, and keeps its mode and owner. Behind a link, it replaces the file and not the link.
func rewrite(path string, content []byte) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	old, err := os.Stat(target)
	if err != nil {
		return err
	}
	// A rename would get round the mode of a file that was made read-only.
	if old.Mode().Perm()&0o200 == 0 {
		return fmt.Errorf("%s is read-only: %w", target, fs.ErrPermission)
	}
	return newfile.Replace(target, func(file *os.File) error {
		_, err := file.Write(content)
		return errors.Join(err, file.Chmod(old.Mode().Perm()), keepOwner(file, old))
	})
}
