package registry

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/clearwatch/clearwatch/verdict"
)

// The public registry is far below each of these.
const (
	maxArchive = 32 << 20
	maxKept    = 64 << 20
	maxEntries = 50_000
	// maxUnpacked also counts the files that are not kept.
	maxUnpacked = 256 << 20
)

// collector gathers a source's JSON files, within the limits.
type collector struct {
	files   map[string][]byte
	entries int
	kept    int
}

func (c *collector) archive(data []byte) error {
	switch {
	case len(data) > maxArchive:
		return fmt.Errorf("the archive is larger than %d MiB", maxArchive>>20)
	case bytes.HasPrefix(data, []byte("PK")):
		return c.zip(data)
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return errors.New("the source is not a tar.gz or zip archive")
	}
	limited := &io.LimitedReader{R: unpacked, N: maxUnpacked}
	err = c.tar(limited)
	if limited.N == 0 {
		return fmt.Errorf("the archive unpacks to more than %d MiB", maxUnpacked>>20)
	}
	return err
}

func (c *collector) tar(stream io.Reader) error {
	archive := tar.NewReader(stream)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// gzip's checksum comes last, so the stream is read to its end.
			_, err = io.Copy(io.Discard, stream)
			if err == nil {
				return nil
			}
		}
		if err != nil {
			return fmt.Errorf("the archive is damaged: %w", err)
		}
		mode := header.FileInfo().Mode()
		switch header.Typeflag {
		case tar.TypeXGlobalHeader:
			// This is git's note of the commit, and no file.
			continue
		case tar.TypeLink:
			mode = fs.ModeSymlink
		}
		open := func() (io.ReadCloser, error) { return io.NopCloser(archive), nil }
		if err := c.add(header.Name, mode, open); err != nil {
			return err
		}
	}
}

func (c *collector) zip(data []byte) error {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return fmt.Errorf("the archive is damaged: %w", err)
	}
	for _, file := range archive.File {
		if err := c.add(file.Name, file.Mode(), file.Open); err != nil {
			return err
		}
	}
	return nil
}

func (c *collector) folder(fsys fs.FS) error {
	return fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && unwanted(name):
			return fs.SkipDir
		}
		return c.add(name, entry.Type(), func() (io.ReadCloser, error) { return fsys.Open(name) })
	})
}

// add takes one entry. A hostile entry makes the whole source fail.
func (c *collector) add(entry string, mode fs.FileMode, open func() (io.ReadCloser, error)) error {
	c.entries++
	name := path.Clean(entry)
	_, repeated := c.files[name]
	leavesFolder := !fs.ValidPath(name) || strings.Contains(name, `\`) || slices.Contains(strings.Split(entry, "/"), "..")
	switch {
	case c.entries > maxEntries:
		return fmt.Errorf("the source has more than %d entries", maxEntries)
	case leavesFolder:
		return fmt.Errorf("the entry %s leaves its folder", verdict.Quote(entry))
	case mode.IsDir() || unwanted(name):
		return nil
	case !mode.IsRegular():
		return fmt.Errorf("the entry %s is a link or a special file", verdict.Quote(entry))
	case path.Ext(name) != ".json":
		return nil
	case repeated || verdict.Clean(name, 255) != name:
		// Names are shown in verdicts, so they must be clean as they are.
		return fmt.Errorf("the entry %s is repeated, or its name is unfit to show", verdict.Quote(entry))
	}
	data, err := readEntry(open, int64(maxKept-c.kept)+1)
	if err != nil {
		return fmt.Errorf("read the entry %s: %w", verdict.Quote(entry), err)
	}
	c.files[name] = data
	c.kept += len(data)
	if c.kept > maxKept {
		return fmt.Errorf("the source has more than %d MiB of JSON", maxKept>>20)
	}
	return nil
}

func readEntry(open func() (io.ReadCloser, error), limit int64) ([]byte, error) {
	file, err := open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

// unwanted reports whether a path belongs to a checkout's tests, tools or prose.
func unwanted(name string) bool {
	return path.Ext(name) == ".md" || slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return strings.HasPrefix(part, ".") || slices.Contains([]string{"tests", "testsv2", "specs", "node_modules"}, part)
	})
}
