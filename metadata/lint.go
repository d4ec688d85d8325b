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
		problems = append(problems, lintFile(fsys, file, file == name)...)
	}
	return problems
}

// lintFile checks one file, which the author either named or has in the folder that they named.
func lintFile(fsys fs.FS, file string, isNamed bool) []Problem {
	lint := &linter{file: file}
	doc, err := readDocument(fsys, file)
	if err == nil {
		_, err = compile(doc, lint)
	}
	lint.location = ""
	switch {
	case errors.Is(err, errUndefined) && doc.isFragment():
		// The problems found so far follow from what the including file would define.
		lint.problems = nil
		lint.warnf("%v, so it can be checked only through a file that includes it", err)
	case errors.Is(err, errNotDescriptor) && !isNamed:
		lint.warnf("%v", err)
	case err != nil:
		lint.problems = []Problem{{File: file, Cause: err.Error()}}
	case doc.isFragment() && isNamed:
		lint.warnf("it names no deployment, factory or domain, so it applies only through a file that includes it")
	}
	return lint.problems
}

// linter collects problems as the compiler goes through a file. A nil one does nothing.
type linter struct {
	file     string
	problems []Problem

	location string    // the format being compiled
	args     *abi.Type // its parameters; nil if its key is malformed
	// used has each member that a path enters. The value says whether a path ends there, and so uses all of it.
	used map[string]bool
}

func (l *linter) errorf(format string, args ...any) { l.report(false, format, args...) }
func (l *linter) warnf(format string, args ...any)  { l.report(true, format, args...) }

func (l *linter) report(warning bool, format string, args ...any) {
	// Past the limit errors still count, or a flood of warnings could hide them all.
	if l == nil || len(l.problems) >= 2*maxProblems || warning && len(l.problems) >= maxProblems {
		return
	}
	problem := Problem{File: l.file, Cause: l.location + fmt.Sprintf(format, args...), Warning: warning}
	if !slices.Contains(l.problems, problem) {
		l.problems = append(l.problems, problem)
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
func (l *linter) begin(format *Format, spec *node) {
	if l == nil {
		return
	}
	l.args = nil
	l.used = map[string]bool{}
	if format.Function != nil {
		l.location = verdict.Clean(format.Function.Signature, 80) + ": "
		l.args = &format.Function.Inputs
	} else {
		l.beginMessage(format.EncodedType)
	}
	l.keys("the format", spec, formatKeys)
	if spec.get("intent") == nil {
		l.warnf("it has no intent")
	}
}

// beginMessage takes the parameters from a format's key, and checks that some message can have that key.
func (l *linter) beginMessage(encodedType string) {
	name, _, _ := strings.Cut(encodedType, "(")
	l.location = verdict.Clean(name, 80) + ": "
	typ, err := abi.ParseEncodedType(encodedType)
	if err != nil {
		l.errorf("no message can match the key: %v", err)
		return
	}
	l.args = &typ
	if canonical := typ.EncodeType(); canonical != encodedType {
		l.errorf("no message can match the key: EIP-712 encodes the type as %s", verdict.Clean(canonical, 2000))
	}
}

// use checks a path into the data, and notes that its parameter is accounted for.
func (l *linter) use(path dataPath, want valueType) {
	if l == nil || l.args == nil {
		return
	}
	typ, members := path.typeIn(l.args)
	if typ == nil {
		// A wrong path does no harm if its value is never read.
		isWarning := want == unusedValue
		l.report(isWarning, "the path %s leads to no parameter", verdict.Quote(path.String()))
		return
	}
	for i := range members {
		prefix := strings.Join(members[:i+1], ".")
		l.used[prefix] = l.used[prefix] || i == len(members)-1
	}
	if !want.admits(typ) {
		l.errorf("%s is of type %s where %s is needed", verdict.Quote(path.String()), verdict.Quote(typ.String()), want)
	}
}

func (v valueType) admits(typ *abi.Type) bool {
	switch v {
	case integerValue:
		return typ.Kind == abi.Uint || typ.Kind == abi.Int || typ.Kind == abi.Bytes
	case addressValue:
		isAddressSized := typ.Kind == abi.FixedBytes && (typ.Size == 20 || typ.Size == 32)
		return typ.Kind == abi.Address || typ.Kind == abi.Uint || typ.Kind == abi.Bytes || isAddressSized
	case bytesValue:
		return typ.Kind == abi.Bytes || typ.Kind == abi.FixedBytes
	}
	return true
}

func (l *linter) field(compiled *field, spec overlay, parameters params) {
	if l == nil {
		return
	}
	what := "the field " + verdict.Quote(compiled.label)
	l.keys(what, spec.own, fieldKeys)
	l.keys(what, spec.definition, fieldKeys)
	if _, known := fieldFormats[compiled.format]; !known && compiled.format != "" {
		l.errorf("%s has the unknown format %s, and is shown raw", what, verdict.Quote(compiled.format))
		return
	}
	l.keys("the params of "+what, parameters.own, paramNames(compiled.format))
	l.keys("the params of "+what, parameters.definition, paramNames(compiled.format))
	if compiled.label == "" && !compiled.hidden {
		l.warnf("the field at %s has no label", verdict.Quote(compiled.path.String()))
	}
}

// placeholder reports one that keeps the interpolated intent from being used.
func (l *linter) placeholder(mark string) {
	if l == nil || l.args == nil {
		return
	}
	if t, _ := typeAtPath(strings.Trim(mark, "{ }"), l.args); t == nil {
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

func (l *linter) unused(tuple *abi.Type, prefix string) (names []string) {
	for i, parameter := range tuple.Members {
		name := prefix + memberName(tuple, i)
		whole, entered := l.used[name]
		switch {
		case !entered:
			names = append(names, name)
		case !whole:
			names = append(names, l.unused(itemType(parameter.Type), name+".")...)
		}
	}
	return names
}
