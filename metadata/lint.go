package metadata

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/verdict"
)

// maxProblems is more than anyone would read before fixing some.
const maxProblems = 200

// The keys that either version of the standard allows.
var (
	topKeys      = strings.Fields("$schema includes context metadata display")
	contractKeys = strings.Fields("abi deployments factory addressMatcher")
	typedKeys    = strings.Fields("schemas domain domainSeparator deployments")
	displayKeys  = strings.Fields("definitions formats")
	formatKeys   = strings.Fields("intent interpolatedIntent fields required excluded screens")
	groupKeys    = strings.Fields("path label iteration fields")
	fieldKeys    = strings.Fields("$ref path value label format params visible separator encryption")
)

// Lint checks a descriptor, or all those in a folder, for its author. An error
// means that the file does not load, or that some of it cannot work as written.
func Lint(fsys fs.FS, name string) []Problem {
	names, problems := Files(fsys, name)
	for _, file := range names {
		l := &linter{file: file}
		doc, err := readDocument(fsys, file)
		if err == nil {
			_, err = compile(doc, l)
		}
		l.place = ""
		switch {
		case errors.Is(err, errUndefined) && doc.isFragment():
			l.problems = nil // they follow from what is missing
			l.warnf("%v, so it can be checked only through a file that includes it", err)
		case errors.Is(err, errNotDescriptor) && file != name:
			l.warnf("%v", err)
		case err != nil:
			l.problems = []Problem{{File: file, Cause: err.Error()}}
		case doc.isFragment() && file == name:
			l.warnf("it names no deployment, factory or domain, so it applies only through a file that includes it")
		}
		problems = append(problems, l.problems...)
	}
	return problems
}

// linter looks over the compiler's shoulder. A nil one does nothing.
type linter struct {
	file     string
	problems []Problem

	place string    // the format being compiled
	args  *abi.Type // its parameters; nil if its key is malformed
	used  map[string]bool
}

func (l *linter) errorf(format string, args ...any) { l.report(false, format, args...) }
func (l *linter) warnf(format string, args ...any)  { l.report(true, format, args...) }

func (l *linter) report(warning bool, format string, args ...any) {
	// Past the limit errors still count, or a flood of warnings could hide them all.
	if l == nil || len(l.problems) >= 2*maxProblems || warning && len(l.problems) >= maxProblems {
		return
	}
	if p := (Problem{l.file, l.place + fmt.Sprintf(format, args...), warning}); !slices.Contains(l.problems, p) {
		l.problems = append(l.problems, p)
	}
}

func (l *linter) keys(what string, object *node, allowed []string) {
	if l == nil {
		return
	}
	for key := range object.all() {
		if key != "$id" && key != "$comment" && !slices.Contains(allowed, key) {
			l.errorf("unknown key %s in %s", verdict.Quote(key), what)
		}
	}
}

func (l *linter) document(root *node) {
	l.keys("the file", root, topKeys)
	l.keys("context", root.get("context"), []string{"contract", "eip712"})
	l.keys("context.contract", root.get("context", "contract"), contractKeys)
	l.keys("context.eip712", root.get("context", "eip712"), typedKeys)
	l.keys("display", root.get("display"), displayKeys)
	if root.get("context", "contract", "addressMatcher") != nil {
		l.warnf("addressMatcher is a URL, which is not fetched: only deployments and factories bind")
	}
}

// begin starts on a format.
func (l *linter) begin(f *Format, spec *node) {
	if l == nil {
		return
	}
	l.args, l.used = nil, map[string]bool{}
	if f.Function != nil {
		l.place, l.args = verdict.Clean(f.Function.Signature, 80)+": ", &f.Function.Inputs
	} else {
		name, _, _ := strings.Cut(f.EncodedType, "(")
		l.place = verdict.Clean(name, 80) + ": "
		if t, err := abi.ParseEncodedType(f.EncodedType); err != nil {
			l.errorf("no message can match the key: %v", err)
		} else if l.args = &t; t.EncodeType() != f.EncodedType {
			l.errorf("no message can match the key: EIP-712 encodes the type as %s", verdict.Clean(t.EncodeType(), 2000))
		}
	}
	l.keys("the format", spec, formatKeys)
	if spec.get("intent") == nil {
		l.warnf("it has no intent")
	}
}

// use checks a path into the data, and notes that its parameter is accounted for.
func (l *linter) use(path dataPath, want sort) {
	if l == nil || l.args == nil {
		return
	}
	t, members := path.typeIn(l.args)
	if t == nil {
		l.report(want == nothing, "the path %s leads to no parameter", verdict.Quote(path.String()))
		return
	}
	for i := range members {
		prefix := strings.Join(members[:i+1], ".")
		l.used[prefix] = l.used[prefix] || i == len(members)-1
	}
	if !want.admits(t) {
		l.errorf("%s is of type %s where %s is needed", verdict.Quote(path.String()), verdict.Quote(t.String()), want)
	}
}

func (s sort) admits(t *abi.Type) bool {
	switch s {
	case anInteger:
		return t.Kind == abi.Uint || t.Kind == abi.Int || t.Kind == abi.Bytes
	case anAddress:
		return t.Kind == abi.Address || t.Kind == abi.Uint || t.Kind == abi.Bytes || t.Kind == abi.FixedBytes && (t.Size == 20 || t.Size == 32)
	case someBytes:
		return t.Kind == abi.Bytes || t.Kind == abi.FixedBytes
	}
	return true
}

func (l *linter) field(f *field, spec overlay, p params) {
	if l == nil {
		return
	}
	what := "the field " + verdict.Quote(f.label)
	l.keys(what, spec.own, fieldKeys)
	l.keys(what, spec.definition, fieldKeys)
	if _, known := fieldFormats[f.format]; !known && f.format != "" {
		l.errorf("%s has the unknown format %s, and is shown raw", what, verdict.Quote(f.format))
		return
	}
	l.keys("the params of "+what, p.own, paramNames(f.format))
	l.keys("the params of "+what, p.definition, paramNames(f.format))
	if f.label == "" && !f.hidden {
		l.warnf("the field at %s has no label", verdict.Quote(f.path.String()))
	}
}

// placeholder reports one that keeps the interpolated intent from being used.
func (l *linter) placeholder(mark string) {
	if l == nil || l.args == nil {
		return
	}
	if t, _ := locate(strings.Trim(mark, "{ }"), l.args); t == nil {
		l.errorf("the interpolated intent uses %s, which leads to no parameter", verdict.Quote(mark))
	} else {
		l.warnf("the interpolated intent is never shown: no field always shows %s", verdict.Quote(mark))
	}
}

// end finishes a format.
func (l *linter) end() {
	if l == nil || l.args == nil {
		return
	}
	if unused := l.unused(l.args, ""); unused != nil {
		l.warnf(`never shown: %s; add fields, with "visible": "never" if that is meant`, verdict.Quote(strings.Join(unused, ", ")))
	}
}

func (l *linter) unused(t *abi.Type, prefix string) (names []string) {
	for i, m := range t.Members {
		name := prefix + memberName(t, i)
		switch whole, entered := l.used[name]; {
		case !entered:
			names = append(names, name)
		case !whole:
			names = append(names, l.unused(itemType(m.Type), name+".")...)
		}
	}
	return names
}
