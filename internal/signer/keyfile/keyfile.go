// Package keyfile reads and writes a key in go-ethereum's encrypted keystore format.
//
// No error holds any part of a key, a password or a path. A secret that is typed in place of a path must not reach a log.
package keyfile

import (
	"bytes"
	"crypto/ecdsa"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/ethereum/go-ethereum/accounts/keystore"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/google/uuid"

	"github.com/clearwatch/clearwatch/internal/newfile"
)

// maxBytes is far more than a keystore or a password takes.
const maxBytes = 64 << 10

const byteOrderMark = "\ufeff"

var (
	errNoKeystore = errors.New("the keystore file is not an encrypted key in geth's format; clearwatch-signer import makes one from a key")
	errExists     = errors.New("the keystore file exists already, and may hold a key; name another, or move that one away")
)

// Open decrypts the key in a keystore file.
func Open(path, passwordPath string) (*ecdsa.PrivateKey, error) {
	encrypted, err := readFile("the keystore file", path)
	if err != nil {
		return nil, err
	}
	password, err := readPassword(passwordPath)
	if err != nil {
		return nil, err
	}
	return decrypt(encrypted, password)
}

func decrypt(encrypted []byte, password string) (_ *ecdsa.PrivateKey, err error) {
	// go-ethereum panics on a file that lacks a parameter.
	defer func() {
		if recover() != nil {
			err = errNoKeystore
		}
	}()
	key, err := keystore.DecryptKey(encrypted, password)
	if errors.Is(err, keystore.ErrDecrypt) {
		return nil, errors.New("the password does not open the keystore file")
	}
	if err != nil {
		return nil, errNoKeystore
	}
	return key.PrivateKey, nil
}

// Create encrypts a key into a new file that only its owner can read. It calls getKey only once the rest is known to be in order.
func Create(path, passwordPath string, getKey func() (*ecdsa.PrivateKey, error)) (*ecdsa.PrivateKey, error) {
	if _, err := os.Lstat(path); err == nil {
		return nil, errExists
	}
	password, err := readPassword(passwordPath)
	if err != nil {
		return nil, err
	}
	if password == "" {
		return nil, errors.New("the password file is empty")
	}
	private, err := getKey()
	if err != nil {
		return nil, err
	}
	key := &keystore.Key{Id: uuid.New(), Address: crypto.PubkeyToAddress(private.PublicKey), PrivateKey: private}
	encrypted, err := keystore.EncryptKey(key, password, keystore.StandardScryptN, keystore.StandardScryptP)
	if err != nil {
		return nil, err
	}
	err = newfile.Write(path, newfile.WithContent(encrypted))
	if errors.Is(err, fs.ErrExist) {
		return nil, errExists
	}
	if err != nil {
		return nil, fmt.Errorf("write the keystore file: %w", withoutPath(err))
	}
	return private, nil
}

// ParseKey reads a key in hex, with or without 0x.
func ParseKey(text []byte) (*ecdsa.PrivateKey, error) {
	digits := strings.ToLower(strings.TrimSpace(strings.TrimPrefix(string(text), byteOrderMark)))
	key, err := crypto.HexToECDSA(strings.TrimPrefix(digits, "0x"))
	if err != nil {
		return nil, errors.New("that is no private key; give its 64 hex digits and nothing else, on standard input")
	}
	return key, nil
}

// readPassword drops the line's end that an editor adds. Spaces belong to the password.
func readPassword(path string) (string, error) {
	content, err := readFile("the password file", path)
	if err != nil {
		return "", err
	}
	password := strings.TrimRight(string(content), "\r\n")
	if strings.ContainsAny(password, "\r\n") {
		return "", errors.New("the password file has more than one line; it must hold the password alone")
	}
	return password, nil
}

func readFile(name, path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", name, withoutPath(err))
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("read %s: %w", name, withoutPath(err))
	case len(content) > maxBytes:
		return nil, fmt.Errorf("%s is larger than 64 KiB, so it is the wrong file", name)
	case bytes.Contains(content, []byte{0}):
		return nil, fmt.Errorf("%s is not UTF-8 text; if it is UTF-16, save it as UTF-8", name)
	default:
		return bytes.TrimPrefix(content, []byte(byteOrderMark)), nil
	}
}

func withoutPath(err error) error {
	if withPath, hasPath := errors.AsType[*fs.PathError](err); hasPath {
		return withPath.Err
	}
	return err
}
