package chain

import (
	"crypto/tls"
	"errors"
	"net"
	"net/url"
	"strings"
	"syscall"

	json "github.com/go-json-experiment/json/v1"
)

// WithoutAddress rewords a transport error, whose own text would name the URL.
func WithoutAddress(err error) error {
	var (
		dnsErr         *net.DNSError
		certificateErr *tls.CertificateVerificationError
		networkErr     net.Error
		errno          syscall.Errno
	)
	switch {
	case errors.As(err, &dnsErr):
		return errors.New("its host name does not resolve")
	case errors.As(err, &certificateErr):
		return errors.New("its TLS certificate is not valid")
	case errors.As(err, &networkErr) && networkErr.Timeout():
		return errTimeout
	case errors.As(err, &errno):
		return errno
	default:
		return errors.New("the connection broke")
	}
}

// withoutSecrets removes from a node's message whatever it repeats of its URL.
func withoutSecrets(message, endpointURL string) string {
	// A shorter piece is more likely a word such as "v2" or "rpc" than a secret.
	const shortestSecret = 6
	for _, piece := range piecesOfURL(endpointURL) {
		if len(piece) >= shortestSecret {
			message = strings.ReplaceAll(message, piece, "…")
		}
	}
	return message
}

// piecesOfURL returns a whole URL, and then each part of it that may be a secret.
func piecesOfURL(endpointURL string) []string {
	pieces := []string{endpointURL}
	parsed, err := url.Parse(endpointURL)
	if err != nil {
		return pieces
	}
	password, _ := parsed.User.Password()
	pieces = append(pieces, parsed.Host, parsed.Hostname(), parsed.User.Username(), password)
	pieces = append(pieces, strings.Split(parsed.Path, "/")...)
	for _, values := range parsed.Query() {
		pieces = append(pieces, values...)
	}
	isSeparator := func(r rune) bool { return r == '&' || r == '=' }
	return append(pieces, strings.FieldsFunc(parsed.RawQuery, isSeparator)...)
}

// dataWithoutSecrets is withoutSecrets for an error's data. Data in hex comes from a contract, and stays as it is.
func (e *NodeError) dataWithoutSecrets(endpointURL string) json.RawMessage {
	if e.RevertData() != nil {
		return e.Data
	}
	data := []byte(withoutSecrets(string(e.Data), endpointURL))
	if !json.Valid(data) {
		return nil
	}
	return data
}
