package vault

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"strings"
)

const keySize = 32

// MasterKey is the operator's key, which the database never holds. It seals with AES-256-GCM.
type MasterKey struct{ aead cipher.AEAD }

// ParseKey reads a master key in base64.
func ParseKey(text string) (MasterKey, error) {
	key, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil || len(key) != keySize {
		return MasterKey{}, errors.New("the master key must be 32 bytes in base64; `openssl rand -base64 32` makes one")
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return MasterKey{}, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return MasterKey{aead}, err
}

// NewKey returns a random master key in base64.
func NewKey() string { return base64.StdEncoding.EncodeToString(randomBytes(keySize)) }

func randomBytes(count int) []byte {
	random := make([]byte, count)
	_, _ = rand.Read(random)
	return random
}

// Seal encrypts a value, which opens only under the same label.
func (k MasterKey) Seal(label string, value []byte) []byte {
	return k.aead.Seal(nil, nil, value, []byte(label))
}

// MasterKeys are the key that a database is to be under, followed by any that it may still be under.
type MasterKeys []MasterKey

// ErrWrongKey says that none of the master keys has sealed a value.
var ErrWrongKey = errors.New("wrong master key: this database's secrets are encrypted under another one")

// Open decrypts what one of the keys has sealed, and says which.
func (keys MasterKeys) Open(label string, sealed []byte) (value []byte, which int, err error) {
	for which, key := range keys {
		if value, err := key.aead.Open(nil, nil, sealed, []byte(label)); err == nil {
			return value, which, nil
		}
	}
	return nil, 0, ErrWrongKey
}
