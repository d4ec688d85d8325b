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

// collection is a library, the signatures found beside it, and the files that were left out.
type collection struct {
	library    *metadata.Library
	signatures map[common.Hash][]auditor.Signature // by descriptor hash
	problems   []metadata.Problem

	fingerprint string // set by join
}

func loadFolders(dirs []string) collection {
	var collections []collection
	for i, dir := range dirs {
		// The numbers are padded to one width, so that the IDs sort as the folders do.
		width := len(strconv.Itoa(len(dirs)))
		prefix := fmt.Sprintf("local/%0*d-%s/", width, i+1, filepath.Base(dir))
		id := func(name string) string { return prefix + name }
		collections = append(collections, loadCollection(os.DirFS(dir), metadata.LoadLibrary, id))
	}
	return join(collections...)
}

// loadCollection loads a folder, and calls each file by the ID that id gives it.
func loadCollection(fsys fs.FS, load func(fs.FS) (*metadata.Library, []metadata.Problem), id func(name string) string) collection {
	library, problems := load(fsys)
	signatures, unverified := auditor.Load(fsys, ".")
	loaded := collection{
		library:    library,
		signatures: map[common.Hash][]auditor.Signature{},
		problems:   append(problems, unverified...),
	}
	for _, signature := range signatures {
		loaded.signatures[signature.DescriptorHash] = append(loaded.signatures[signature.DescriptorHash], signature)
	}
	for _, descriptor := range library.Descriptors() {
		descriptor.ID = verdict.Clean(id(descriptor.ID), maxText)
		for i, name := range descriptor.Includes {
			descriptor.Includes[i] = verdict.Clean(id(name), maxText)
		}
		if descriptor.Public != nil {
			descriptor.Public.ID = descriptor.ID
			descriptor.Public.Includes = descriptor.Includes
		}
	}
	for i := range loaded.problems {
		problem := &loaded.problems[i]
		problem.File = verdict.Clean(id(problem.File), maxText)
		problem.Cause = verdict.Clean(problem.Cause, maxText)
	}
	return loaded
}

// join makes one collection of several. Of two descriptors that fit equally well, the earlier collection's wins.
func join(collections ...collection) collection {
	joined := collection{signatures: map[common.Hash][]auditor.Signature{}}
	var descriptors []*metadata.Descriptor
	for _, part := range collections {
		descriptors = append(descriptors, part.descriptors()...)
		joined.problems = append(joined.problems, part.problems...)
		for hash, signatures := range part.signatures {
			joined.signatures[hash] = append(joined.signatures[hash], signatures...)
		}
	}
	joined.library = metadata.NewLibrary(descriptors...)
	joined.fingerprint = fingerprintOf(joined)
	return joined
}

func (c collection) descriptors() []*metadata.Descriptor {
	if c.library == nil {
		return nil
	}
	return c.library.Descriptors()
}

func (c collection) equal(other collection) bool {
	sameFile := func(a, b *metadata.Descriptor) bool { return a.ID == b.ID && a.Hash == b.Hash }
	return slices.EqualFunc(c.descriptors(), other.descriptors(), sameFile) &&
		maps.EqualFunc(c.signatures, other.signatures, slices.Equal) && slices.Equal(c.problems, other.problems)
}

// report logs the files that were left out, and counts those that are broken.
func (c collection) report(log *slog.Logger) (broken int) {
	for _, p := range c.problems {
		log.Info("a file cannot be used", "file", p.File, "cause", p.Cause)
		if !p.Warning {
			broken++
		}
	}
	return broken
}
