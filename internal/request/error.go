package request

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/verdict"
)

// Error is a fault of the input, which its sender can fix.
type Error struct {
	Field string // empty when the input as a whole is at fault
	Cause error
}

func (e *Error) Error() string {
	if e.Field == "" {
		return e.Cause.Error()
	}
	return e.Field + ": " + e.Cause.Error()
}

func (e *Error) Unwrap() error { return e.Cause }

// fieldName quotes a name unless it is plain, since the sender chose it.
func fieldName(name string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."
	if len(name) <= 60 && strings.Trim(name, plain) == "" {
		return name
	}
	return verdict.Quote(name)
}

// syntaxError says why a text could not be read as JSON, and where.
func syntaxError(text []byte, err error) *Error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return &Error{Cause: errors.New("invalid JSON")}
	}
	pointer := strings.TrimPrefix(string(syntax.JSONPointer), "/")
	field := fieldName(strings.ReplaceAll(pointer, "/", "."))
	if errors.Is(err, jsontext.ErrDuplicateName) {
		return &Error{Field: field, Cause: errors.New("duplicate key: readers differ on which one counts")}
	}
	if cause := pasteError(text); cause != nil {
		return &Error{Cause: cause}
	}
	detail := verdict.Clean(syntax.Err.Error(), 80)
	return &Error{Field: field, Cause: fmt.Errorf("invalid JSON at byte %d: %s", syntax.ByteOffset, detail)}
}
