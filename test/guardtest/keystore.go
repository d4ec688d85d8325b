package guardtest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/keystore"

	"github.com/clearwatch/clearwatch/internal/devnet"
)

// Keystore has go-ethereum encrypt an account's key, at a strength that costs no time. It returns the paths of the two files.
func Keystore(t testing.TB, account devnet.Account, password string) (keystoreFile, passwordFile string) {
	t.Helper()
	encrypted, err := keystore.EncryptKey(&keystore.Key{Address: account.Address, PrivateKey: account.Key}, password, 2, 1)
	Must(t, err)
	dir := t.TempDir()
	keystoreFile = filepath.Join(dir, "key.json")
	passwordFile = filepath.Join(dir, "password")
	Must(t, os.WriteFile(keystoreFile, encrypted, 0o600))
	Must(t, os.WriteFile(passwordFile, []byte(password+"\n"), 0o600))
	return keystoreFile, passwordFile
}
