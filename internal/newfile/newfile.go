// Package newfile makes a file that is there whole or not at all, and replaces none.
package newfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Write gives path, with mode 0600, what fill writes. If path is taken, the error is fs.ErrExist.
func Write(path string, fill func(*os.File) error) error {
	if err := free(path); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	file, err := os.CreateTemp(folder.Name(), "."+filepath.Base(path)+".*.part")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(fill(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	// A link, unlike a rename, fails if the name was taken meanwhile. Some disks have no links.
	if os.Link(file.Name(), path) != nil {
		if err := free(path); err != nil {
			return err
		}
		if err := os.Rename(file.Name(), path); err != nil {
			return err
		}
	}
	_ = folder.Sync() // not every file system can
	return nil
}

func free(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s: %w", path, fs.ErrExist)
	}
	return nil
}
