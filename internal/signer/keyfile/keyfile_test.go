package keyfile_test

import (
	"crypto/ecdsa"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/keystore"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/signer/keyfile"
)

const (
	password = "correct horse "
	digits   = "00a1b2c3d4e5f60718293a4b5c6d7e8f90a1b2c3d4e5f60718293a4b5c6d7e8f"
)

var key, _ = crypto.HexToECDSA(digits)

func isTheKey(other *ecdsa.PrivateKey) bool {
	return fmt.Sprintf("%x", crypto.FromECDSA(other)) == digits
}

func save(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func expectError(t *testing.T, err error, words string) {
	t.Helper()
	text := fmt.Sprint(err)
	if !strings.Contains(text, words) || strings.Contains(text, "horse") || strings.Contains(text, digits[:12]) {
		t.Errorf("got %v, want an error with %q and no secret", err, words)
	}
}

func TestOpen(t *testing.T) {
	encrypted, err := keystore.EncryptKey(&keystore.Key{PrivateKey: key}, password, 2, 1)
	if err != nil {
		t.Fatal(err)
	}
	path := save(t, string(encrypted))
	for _, saved := range []string{password, password + "\n", password + "\r\n", password + "\n\n", "\ufeff" + password + "\r\n"} {
		if opened, err := keyfile.Open(path, save(t, saved)); err != nil || !isTheKey(opened) {
			t.Errorf("with the password saved as %q: %v", saved, err)
		}
	}
	for _, tc := range []struct{ keystore, password, want string }{
		{path, save(t, strings.TrimSpace(password)), "does not open"},
		{path, save(t, password+"\nmore\n"), "more than one line"},
		{path, save(t, "\xff\xfec\x00o\x00"), "UTF-16"},
		{path, password, "read the password file: no such file"},
		{digits, save(t, password), "read the keystore file: no such file"},
		{save(t, digits), save(t, password), "not an encrypted key"},
		{save(t, strings.Replace(string(encrypted), `"salt"`, `"pepper"`, 1)), save(t, password), "not an encrypted key"},
	} {
		_, err := keyfile.Open(tc.keystore, tc.password)
		expectError(t, err, tc.want)
	}
}

func TestCreate(t *testing.T) {
	getKey := func() (*ecdsa.PrivateKey, error) { return key, nil }
	path := filepath.Join(t.TempDir(), "key.json")
	_, err := keyfile.Create(path, save(t, "\n"), getKey)
	expectError(t, err, "is empty")

	passwordFile := save(t, password+"\r\n")
	if _, err := keyfile.Create(path, passwordFile, getKey); err != nil {
		t.Fatal(err)
	}
	_, err = keyfile.Create(path, passwordFile, crypto.GenerateKey)
	expectError(t, err, "exists already")

	encrypted, _ := os.ReadFile(path)
	if opened, err := keystore.DecryptKey(encrypted, password); err != nil || !isTheKey(opened.PrivateKey) {
		t.Errorf("go-ethereum does not get the key back: %v", err)
	}
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 {
		t.Errorf("its mode is %v", info.Mode())
	}
}

func TestParseKey(t *testing.T) {
	for _, text := range []string{digits, "0x" + digits + "\n", "\ufeff 0X" + strings.ToUpper(digits) + "\r\n"} {
		if parsed, err := keyfile.ParseKey([]byte(text)); err != nil || !isTheKey(parsed) {
			t.Errorf("%q: %v", text, err)
		}
	}
	for _, text := range []string{"", digits[:62], digits + "zz", strings.Repeat("0", 64), "correct horse battery staple"} {
		_, err := keyfile.ParseKey([]byte(text))
		expectError(t, err, "64 hex digits")
	}
}
