// Package newfile makes a file that is there whole or not at all, and that only its owner can read.
package newfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Write gives path what fill writes. If path is taken, the error is fs.ErrExist.
func Write(path string, fill func(*os.File) error) error {
	if err := checkAbsent(path); err != nil {
		return err
	}
	return write(path, fill, func(from, to string) error {
		// A link, unlike a rename, fails if the name was taken meanwhile. Some disks have no links.
		if os.Link(from, to) == nil {
			return nil
		}
		if err := checkAbsent(to); err != nil {
			return err
		}
		return os.Rename(from, to)
	})
}

// Replace is Write for a path that may be taken. The old file's mode is not kept.
func Replace(path string, fill func(*os.File) error) error { return write(path, fill, os.Rename) }

// WithContent fills a file with content.
func WithContent(content []byte) func(*os.File) error {
	return func(file *os.File) error {
		_, err := file.Write(content)
		return err
	}
}

func write(path string, fill func(*os.File) error, place func(from, to string) error) error {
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
	if err := place(file.Name(), path); err != nil {
		return err
	}
	// The error is ignored, since not every file system can sync a folder.
	_ = folder.Sync()
	return nil
}

func checkAbsent(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s: %w", path, fs.ErrExist)
	}
	return nil
}
