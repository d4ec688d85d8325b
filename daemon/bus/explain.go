package bus

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strings"

	"github.com/nats-io/nats.go"
)

// fileError is a failure to read a TLS file. It names no server, so it may be shown as it is.
type fileError struct{ error }

// withFileError has an option that reads a file name its key in the config when it fails.
func withFileError(key string, option nats.Option) nats.Option {
	return func(options *nats.Options) error {
		if err := option(options); err != nil {
			return fileError{fmt.Errorf("%s: %w", key, err)}
		}
		return nil
	}
}

// explain puts a client's error into words of our own, as it may quote an address or a secret.
func explain(err error) error {
	_, isTLSFile := errors.AsType[fileError](err)
	_, isPath := errors.AsType[*fs.PathError](err)
	_, isOtherName := errors.AsType[x509.HostnameError](err)
	_, isUnverified := errors.AsType[*tls.CertificateVerificationError](err)
	_, isNetwork := errors.AsType[net.Error](err)
	text := strings.ToLower(err.Error())
	switch {
	case isTLSFile, isPath, errors.Is(err, nats.ErrPermissionViolation), errors.Is(err, nats.ErrSlowConsumer):
		return err
	case strings.Contains(text, "authorization"), strings.Contains(text, "authentication"):
		return errors.New("the server refuses it; check the user and password, or the creds")
	case isOtherName:
		return errors.New("the server's certificate is for another name; use a name that it holds")
	case isUnverified:
		return errors.New("the server's certificate has expired or is not trusted; check nats.tls.ca")
	case errors.Is(err, nats.ErrSecureConnWanted):
		return errors.New("the server does not offer TLS")
	case strings.Contains(text, "tls"):
		return errors.New("the TLS handshake failed; if the server wants a certificate, check nats.tls.cert and key")
	case isNetwork, errors.Is(err, nats.ErrNoServers):
		return errors.New("no server answers; check that one is running, and the host and port")
	default:
		return errors.New("it failed; check the creds and nats.tls, and see the server's log")
	}
}
