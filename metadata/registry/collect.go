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
	maxArchive  = 32 << 20
	maxKept     = 64 << 20
	maxUnpacked = 256 << 20 // with what is passed over
	maxEntries  = 50_000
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
	if err = c.tar(limited); limited.N == 0 {
		return fmt.Errorf("the archive unpacks to more than %d MiB", maxUnpacked>>20)
	}
	return err
}

func (c *collector) tar(stream io.Reader) error {
	archive := tar.NewReader(stream)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			if _, err = io.Copy(io.Discard, stream); err == nil { // gzip's checksum comes last
				return nil
			}
		}
		if err != nil {
			return fmt.Errorf("the archive is damaged: %w", err)
		}
		mode := header.FileInfo().Mode()
		switch header.Typeflag {
		case tar.TypeXGlobalHeader: // git's note of the commit
			continue
		case tar.TypeLink:
			mode = fs.ModeSymlink
		}
		if err := c.add(header.Name, mode, func() (io.ReadCloser, error) { return io.NopCloser(archive), nil }); err != nil {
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

// add takes one entry. A hostile entry condemns the whole source.
func (c *collector) add(entry string, mode fs.FileMode, open func() (io.ReadCloser, error)) error {
	name := path.Clean(entry)
	_, repeated := c.files[name]
	switch c.entries++; {
	case c.entries > maxEntries:
		return fmt.Errorf("the source has more than %d entries", maxEntries)
	case !fs.ValidPath(name) || strings.Contains(name, `\`) || slices.Contains(strings.Split(entry, "/"), ".."):
		return fmt.Errorf("the entry %s leaves its folder", verdict.Quote(entry))
	case mode.IsDir() || unwanted(name):
		return nil
	case !mode.IsRegular():
		return fmt.Errorf("the entry %s is a link or a special file", verdict.Quote(entry))
	case path.Ext(name) != ".json":
		return nil
	case repeated || verdict.Clean(name, 255) != name: // names are shown in verdicts
		return fmt.Errorf("the entry %s is repeated, or its name is unfit to show", verdict.Quote(entry))
	}
	file, err := open()
	if err == nil {
		defer file.Close()
		c.files[name], err = io.ReadAll(io.LimitReader(file, int64(maxKept-c.kept)+1))
	}
	if err != nil {
		return fmt.Errorf("read the entry %s: %w", verdict.Quote(entry), err)
	}
	if c.kept += len(c.files[name]); c.kept > maxKept {
		return fmt.Errorf("the source has more than %d MiB of JSON", maxKept>>20)
	}
	return nil
}

// unwanted reports whether a path belongs to a checkout's tests, tools or prose.
func unwanted(name string) bool {
	return path.Ext(name) == ".md" || slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return strings.HasPrefix(part, ".") || slices.Contains([]string{"tests", "testsv2", "specs", "node_modules"}, part)
	})
}

// registry returns the files without the folder that GitHub wraps them in. Of a
// checkout it keeps three folders; of any other source, everything.
func (c *collector) registry() map[string][]byte {
	wrapper := c.wrapper()
	all, checkout, isCheckout := map[string][]byte{}, map[string][]byte{}, false
	for name, data := range c.files {
		name = strings.TrimPrefix(name, wrapper)
		all[name] = data
		if top := topFolder(name); top == "registry/" || top == "ercs/" || top == "auditors/" {
			checkout[name], isCheckout = data, isCheckout || top == "registry/"
		}
	}
	if isCheckout {
		return checkout
	}
	return all
}

// kaiSign returns the files below the metadata folder, or all of them if the
// source is that folder itself.
func (c *collector) kaiSign() map[string][]byte {
	wrapper := c.wrapper()
	all, published := map[string][]byte{}, map[string][]byte{}
	for name, data := range c.files {
		name = strings.TrimPrefix(name, wrapper)
		all[name] = data
		if below, ok := strings.CutPrefix(name, "metadata/"); ok {
			published[below] = data
		}
	}
	if len(published) > 0 {
		return published
	}
	return all
}

// wrapper returns the one folder that holds every file, unless it is a
// checkout's own "registry".
func (c *collector) wrapper() (folder string) {
	wrapsCheckout := false
	for name := range c.files {
		top := topFolder(name)
		if top == "" || folder != "" && top != folder {
			return ""
		}
		folder, wrapsCheckout = top, wrapsCheckout || topFolder(name[len(top):]) == "registry/"
	}
	if folder == "registry/" && !wrapsCheckout {
		return ""
	}
	return folder
}

// topFolder returns a path up to and with its first slash.
func topFolder(name string) string { return name[:strings.Index(name, "/")+1] }
