package registry

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
)

const maxRedirects = 5

var errRedirect = errors.New("it redirects too often, or from https to http")

var client = &http.Client{CheckRedirect: checkRedirect}

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	isDowngrade := earlier[len(earlier)-1].URL.Scheme == "https" && next.URL.Scheme != "https"
	if len(earlier) > maxRedirects || isDowngrade {
		return errRedirect
	}
	// The Referer header would give the source's URL away.
	next.Header.Del("Referer")
	return nil
}

// LocalPath returns the path that a source names, unless it has to be downloaded.
func LocalPath(source string) (path string, ok bool) {
	path = strings.TrimPrefix(source, "file://")
	return path, path != "" && !strings.Contains(path, "://")
}

// fetch gathers the files of a source.
func fetch(ctx context.Context, source string) (*collector, error) {
	found := &collector{files: map[string][]byte{}}
	var err error
	if path, ok := LocalPath(source); ok {
		err = found.local(path)
	} else {
		err = found.download(ctx, source)
	}
	if err != nil {
		return nil, err
	}
	return found, ctx.Err()
}

// Probe reports whether a source can be opened. It reads none of it.
func Probe(ctx context.Context, source string) error {
	opened, err := OpenSource(ctx, source)
	if err != nil {
		return err
	}
	return opened.Close()
}

// OpenSource opens a path or a URL. Its error names neither.
func OpenSource(ctx context.Context, source string) (io.ReadCloser, error) {
	if path, ok := LocalPath(source); ok {
		return openLocal(path)
	}
	return openRemote(ctx, source)
}

func openLocal(path string) (*os.File, error) {
	file, err := os.Open(path)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		// A URL that lacks its scheme is taken for a path, and may still hold a secret.
		return nil, fmt.Errorf("open its source: %w", failure.Err)
	}
	return file, err
}

func (c *collector) local(path string) error {
	file, err := openLocal(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		return c.folder(os.DirFS(path))
	}
	data, err := io.ReadAll(io.LimitReader(file, maxArchive+1))
	if err != nil {
		return err
	}
	return c.archive(data)
}

func openRemote(ctx context.Context, url string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil || request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		return nil, errors.New("the source is neither a path nor a well-formed http or https URL")
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("download: %w", WithoutURL(err))
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, fmt.Errorf("download: the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return response.Body, nil
}

func (c *collector) download(ctx context.Context, url string) error {
	body, err := openRemote(ctx, url)
	if err != nil {
		return err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, maxArchive+1))
	if err != nil {
		return fmt.Errorf("download: %w", WithoutURL(err))
	}
	return c.archive(data)
}

// WithoutURL keeps only those causes of a failed request that are known not to spell out an address.
func WithoutURL(err error) error {
	for _, cause := range []error{context.Canceled, context.DeadlineExceeded, io.ErrUnexpectedEOF, errRedirect} {
		if errors.Is(err, cause) {
			return cause
		}
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("the host's name could not be resolved")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("the server's certificate is not trusted")
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return errors.New("the connection failed")
}
