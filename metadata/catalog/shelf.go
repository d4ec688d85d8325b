package catalog

import (
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/metadata/attest/auditor"
	"github.com/clearwatch/clearwatch/verdict"
)

const maxText = 300

// shelf is a library, the signatures found beside it, and the files that were left out.
type shelf struct {
	library    *metadata.Library
	signatures map[common.Hash][]auditor.Signature // by descriptor hash
	problems   []metadata.Problem

	fingerprint string // set by join
}

func loadFolders(dirs []string) shelf {
	var shelves []shelf
	for i, dir := range dirs {
		prefix := fmt.Sprintf("local/%0*d-%s/", len(strconv.Itoa(len(dirs))), i+1, filepath.Base(dir))
		shelves = append(shelves, loadShelf(os.DirFS(dir), func(name string) string { return prefix + name }))
	}
	return join(shelves...)
}

// loadShelf loads a folder, and calls each file by the ID that id gives it.
func loadShelf(fsys fs.FS, id func(name string) string) shelf {
	library, problems := metadata.LoadLibrary(fsys)
	signatures, unverified := auditor.Load(fsys, ".")
	s := shelf{library: library, signatures: map[common.Hash][]auditor.Signature{}, problems: append(problems, unverified...)}
	for _, signature := range signatures {
		s.signatures[signature.DescriptorHash] = append(s.signatures[signature.DescriptorHash], signature)
	}
	for _, d := range library.Descriptors() {
		d.ID = verdict.Clean(id(d.ID), maxText)
		for i, name := range d.Includes {
			d.Includes[i] = verdict.Clean(id(name), maxText)
		}
		if d.Public != nil {
			d.Public.ID, d.Public.Includes = d.ID, d.Includes
		}
	}
	for i := range s.problems {
		p := &s.problems[i]
		p.File, p.Cause = verdict.Clean(id(p.File), maxText), verdict.Clean(p.Cause, maxText)
	}
	return s
}

// join makes one shelf of several. Of two descriptors that fit equally well, the earlier shelf's wins.
func join(shelves ...shelf) shelf {
	joined := shelf{signatures: map[common.Hash][]auditor.Signature{}}
	var descriptors []*metadata.Descriptor
	for _, s := range shelves {
		descriptors, joined.problems = append(descriptors, s.descriptors()...), append(joined.problems, s.problems...)
		for hash, signatures := range s.signatures {
			joined.signatures[hash] = append(joined.signatures[hash], signatures...)
		}
	}
	joined.library = metadata.NewLibrary(descriptors...)
	joined.fingerprint = fingerprintOf(joined)
	return joined
}

func (s shelf) descriptors() []*metadata.Descriptor {
	if s.library == nil {
		return nil
	}
	return s.library.Descriptors()
}

func (s shelf) equal(other shelf) bool {
	sameFile := func(a, b *metadata.Descriptor) bool { return a.ID == b.ID && a.Hash == b.Hash }
	return slices.EqualFunc(s.descriptors(), other.descriptors(), sameFile) &&
		maps.EqualFunc(s.signatures, other.signatures, slices.Equal) && slices.Equal(s.problems, other.problems)
}

// report logs the files that were left out, and counts those that are broken.
func (s shelf) report(log *slog.Logger) (broken int) {
	for _, p := range s.problems {
		log.Info("a file cannot be used", "file", p.File, "cause", p.Cause)
		if !p.Warning {
			broken++
		}
	}
	return broken
}
