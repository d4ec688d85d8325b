package main

import (
	"crypto/ecdsa"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/ethereum/go-ethereum/crypto"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/clearwatch/clearwatch/internal/signer/keyfile"
)

// keyFiles are the flags that name a keystore.
type keyFiles struct{ keystore, password string }

func (files *keyFiles) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&files.keystore, "keystore", "", "the `file` with the encrypted key, in geth's format")
	cmd.Flags().StringVar(&files.password, "password-file", "", "the `file` with the keystore's password")
}

func createCommand() *cobra.Command {
	cmd := newKeystoreCommand(crypto.GenerateKey)
	cmd.Use = "create"
	cmd.Short = "Make a new key, encrypt it into a keystore file, and print its address"
	cmd.Example = "  clearwatch-signer create --keystore key.json --password-file password"
	return cmd
}

func importCommand() *cobra.Command {
	cmd := newKeystoreCommand(readKey)
	cmd.Use = "import"
	cmd.Short = "Read a key from standard input, encrypt it into a keystore file, and print its address"
	cmd.Example = "  clearwatch-signer import --keystore key.json --password-file password"
	return cmd
}

func newKeystoreCommand(getKey func() (*ecdsa.PrivateKey, error)) *cobra.Command {
	var files keyFiles
	cmd := &cobra.Command{Args: noArguments}
	files.addFlags(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		if files.keystore == "" || files.password == "" {
			return errors.New("give --keystore, the file to write, and --password-file, a file that holds a password")
		}
		key, err := keyfile.Create(files.keystore, files.password, getKey)
		if err != nil {
			return err
		}
		fmt.Println(crypto.PubkeyToAddress(key.PublicKey))
		fmt.Fprintln(os.Stderr, "Back up the keystore file and its password. Without both, the wallet's funds are lost.")
		return nil
	}
	return cmd
}

// readKey does not show a key that is typed at a terminal.
func readKey() (*ecdsa.PrivateKey, error) {
	const maxBytes = 1024
	var text []byte
	var err error
	if stdin := int(os.Stdin.Fd()); term.IsTerminal(stdin) {
		fmt.Fprint(os.Stderr, "Private key (it is not shown): ")
		text, err = term.ReadPassword(stdin)
		fmt.Fprintln(os.Stderr)
	} else {
		text, err = io.ReadAll(io.LimitReader(os.Stdin, maxBytes))
	}
	if err != nil {
		return nil, fmt.Errorf("read the key: %w", err)
	}
	return keyfile.ParseKey(text)
}
