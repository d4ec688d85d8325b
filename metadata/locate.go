package metadata

import (
	"os"
	"path/filepath"
)

// Locate splits the path of a file or a folder into the root that its includes
// may reach, and its name within that. The root is the registry checkout that
// holds the path, if there is one. Otherwise it is the folder itself, or the
// file's folder; a folder of test cases counts as part of the one above it.
func Locate(path string) (root, name string, err error) {
	path, err = filepath.Abs(path)
	if err != nil {
		return "", "", err
	}
	info, err := os.Stat(path)
	if err != nil {
		return "", "", err
	}
	root = path
	if !info.IsDir() {
		root = filepath.Dir(path)
	}
	if filepath.Base(root) == "testsv2" {
		root = filepath.Dir(root)
	}
	// A checkout keeps descriptors in registry/<entity>, and what they share in ercs.
	for _, dir := range []string{root, filepath.Dir(root)} {
		if filepath.Base(dir) == "registry" {
			root = filepath.Dir(dir)
			break
		}
	}
	name, err = filepath.Rel(root, path)
	return root, filepath.ToSlash(name), err
}
