package catalog

import (
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"

	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/verdict"
)

const maxText = 300

// shelf is a library, and the files that were left out of it.
type shelf struct {
	library  *metadata.Library
	problems []metadata.Problem
}

func loadFolders(dirs []string, log *slog.Logger) shelf {
	var all []*metadata.Descriptor
	var problems []metadata.Problem
	for i, dir := range dirs {
		// A library breaks ties by ID, so the number puts the folders in order.
		prefix := fmt.Sprintf("local/%0*d-%s/", len(strconv.Itoa(len(dirs))), i+1, filepath.Base(dir))
		s := loadShelf(os.DirFS(dir), func(name string) string { return prefix + name }, log)
		all, problems = append(all, s.library.Descriptors()...), append(problems, s.problems...)
	}
	broken := 0
	for _, p := range problems {
		if !p.Warning {
			broken++
		}
	}
	if broken > 0 {
		log.Warn("some descriptors cannot be used; clearwatch metadata lint says why", "files", broken)
	}
	return shelf{metadata.NewLibrary(all...), problems}
}

// loadShelf loads a folder, and calls each file by the ID that id gives it.
func loadShelf(fsys fs.FS, id func(name string) string, log *slog.Logger) shelf {
	library, problems := metadata.LoadLibrary(fsys)
	for _, d := range library.Descriptors() {
		d.ID = verdict.Clean(id(d.ID), maxText)
		for i, name := range d.Includes {
			d.Includes[i] = verdict.Clean(id(name), maxText)
		}
	}
	for i := range problems {
		p := &problems[i]
		p.File, p.Cause = verdict.Clean(id(p.File), maxText), verdict.Clean(p.Cause, maxText)
		log.Info("a descriptor cannot be used", "file", p.File, "cause", p.Cause)
	}
	return shelf{library, problems}
}
