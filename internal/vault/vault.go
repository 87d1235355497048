// Package vault encrypts what must not be readable in a copy of the database.
package vault

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strings"
)

const keySize = 32

// Vault seals values with AES-256-GCM under the master key.
type Vault struct{ aead cipher.AEAD }

// New returns the vault of a master key in base64.
func New(masterKey string) (*Vault, error) {
	key, err := base64.StdEncoding.DecodeString(strings.TrimSpace(masterKey))
	if err != nil || len(key) != keySize {
		return nil, errors.New("the master key must be 32 bytes in base64; `openssl rand -base64 32` makes one")
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &Vault{aead}, err
}

// NewKey returns a random master key in base64.
func NewKey() string {
	key := make([]byte, keySize)
	_, _ = rand.Read(key)
	return base64.StdEncoding.EncodeToString(key)
}

// KeyFile is the path of the file that holds the master key of a SQLite database.
func KeyFile(database string) string { return database + ".key" }

// CreateKeyFile writes a new master key to a file that only its owner can read, and waits for the disk.
func CreateKeyFile(path string) (string, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", fmt.Errorf("create the master key: %w", err)
	}
	key := NewKey()
	_, err = fmt.Fprintln(file, key)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return "", errors.Join(fmt.Errorf("write the master key: %w", err), os.Remove(path))
	}
	return key, nil
}

// Seal encrypts a value. It opens only under the same label, so it cannot be moved to another row.
func (v *Vault) Seal(label string, value []byte) []byte {
	return v.aead.Seal(nil, nil, value, []byte(label))
}

// Open decrypts what Seal returned.
func (v *Vault) Open(label string, sealed []byte) ([]byte, error) {
	value, err := v.aead.Open(nil, nil, sealed, []byte(label))
	if err != nil {
		return nil, fmt.Errorf("decrypt %s: %w", label, err)
	}
	return value, nil
}
