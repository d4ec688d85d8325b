package request

import (
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"
)

// A request's gzip may give freeInflation bytes, or maxInflation times the size of the request if that is more.
// The verdict holds all of it for good, so a caller must not get megabytes stored by sending a kilobyte.
const (
	freeInflation = 64 << 10
	maxInflation  = 64
)

var (
	errInflatesTooFar = fmt.Errorf("it unpacks to over %d times the size of the request; send it without gzip", maxInflation)
	errNotGzip        = errors.New("it is not gzip in base64, or is cut short")
)

// inflate unpacks gzip in base64. It counts all of a request's gzip together, gzip within gzip included.
func (p *parser) inflate(encoded string) ([]byte, error) {
	text, err := gunzip(encoded)
	if err != nil {
		return nil, err
	}
	if len(text) > MaxBytes {
		return nil, ErrTooLarge
	}
	p.inflatedBytes += len(text)
	if p.inflatedBytes > max(freeInflation, maxInflation*p.inputBytes) {
		return nil, errInflatesTooFar
	}
	return text, nil
}

// gunzip stops one byte past MaxBytes, so that the caller can tell content that is too large.
func gunzip(encoded string) ([]byte, error) {
	compressed := base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded))
	reader, err := gzip.NewReader(compressed)
	if err != nil {
		return nil, errNotGzip
	}
	text, err := io.ReadAll(io.LimitReader(reader, MaxBytes+1))
	if err != nil {
		return nil, errNotGzip
	}
	return text, nil
}
