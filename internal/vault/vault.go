// Package vault encrypts what must not be readable in a copy of the database.
//
// Values are sealed under data keys, which the database stores wrapped by the master key. So a new
// master key has only those few to wrap again, and a running node that holds them does not notice.
package vault

import (
	"bytes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/crypto/chacha20poly1305"
)

// A sealed value is the mark, its data key's id in four bytes, a nonce and the ciphertext. The cipher is
// XChaCha20-Poly1305, because AES-GCM allows a key only 2^32 random nonces, which events can use up in days.
const (
	mark       = "\x00ck1" // no JSON begins like this
	headerSize = len(mark) + 4
	nonceEnd   = headerSize + chacha20poly1305.NonceSizeX
)

// ErrUnknownDataKey says that a value was sealed under a data key that the vault does not have.
var ErrUnknownDataKey = errors.New("this node does not have the data key")

var errDamagedKeyID = errors.New("the id of its data key is damaged")

// maxUnknownKeys is more data keys than can be made before a node hears of them. Their ids count up from 1.
const maxUnknownKeys = 1000

// DataKey is a key as the database stores it.
type DataKey struct {
	ID      int64
	Wrapped []byte
}

func (k DataKey) label() string { return fmt.Sprint("data key ", k.ID) }

// NewDataKey returns a random key.
func NewDataKey(id int64, under MasterKey) DataKey {
	key := DataKey{ID: id}
	key.Wrapped = under.Seal(key.label(), randomBytes(chacha20poly1305.KeySize))
	return key
}

// Rewrap returns the same data key under the first master key.
func (keys MasterKeys) Rewrap(key DataKey) (DataKey, error) {
	secret, _, err := keys.Open(key.label(), key.Wrapped)
	return DataKey{key.ID, keys[0].Seal(key.label(), secret)}, err
}

// Vault holds the keys of a process.
type Vault struct {
	MasterKeys MasterKeys

	mu             sync.RWMutex
	ciphers        map[int64]cipher.AEAD
	sealing        int64            // the id of the data key that seals
	fingerprinting map[int64][]byte // a key that is derived from each data key
}

// New returns a vault that has no data key yet.
func New(keys MasterKeys) *Vault {
	return &Vault{MasterKeys: keys, ciphers: map[int64]cipher.AEAD{}, fingerprinting: map[int64][]byte{}}
}

// Add unwraps a data key, unless the vault has it already. Of the keys that may seal, the one with the highest id does.
func (v *Vault) Add(key DataKey, maySeal bool) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.ciphers[key.ID] == nil {
		secret, _, err := v.MasterKeys.Open(key.label(), key.Wrapped)
		if err != nil {
			return err
		}
		if v.ciphers[key.ID], err = chacha20poly1305.NewX(secret); err != nil {
			return err
		}
		v.fingerprinting[key.ID] = keyedHash(secret, []byte("fingerprints"))
	}
	if maySeal {
		v.sealing = max(v.sealing, key.ID)
	}
	return nil
}

// Seal encrypts a value. It opens only under the same label, so it cannot be moved to another row.
func (v *Vault) Seal(label string, value []byte) []byte {
	v.mu.RLock()
	id, aead := v.sealing, v.ciphers[v.sealing]
	v.mu.RUnlock()
	sealed := slices.Grow(header(id), nonceEnd+len(value)+aead.Overhead())[:nonceEnd]
	_, _ = rand.Read(sealed[headerSize:])
	return aead.Seal(sealed, sealed[headerSize:], value, []byte(label))
}

// Fingerprint is the same on every node for the same value, until there is a new data key. Unlike a plain hash, it
// does not let its reader try out guesses of the value.
func (v *Vault) Fingerprint(value []byte) string {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return hex.EncodeToString(keyedHash(v.fingerprinting[v.sealing], value)[:8])
}

func keyedHash(key, value []byte) []byte {
	hash := hmac.New(sha256.New, key)
	hash.Write(value)
	return hash.Sum(nil)
}

func header(id int64) []byte { return binary.BigEndian.AppendUint32([]byte(mark), uint32(id)) }

// IsSealed tells what Seal returned from JSON.
func IsSealed(value []byte) bool { return bytes.HasPrefix(value, []byte(mark)) }

// IsCurrent reports whether a value is under the data key that seals now.
func (v *Vault) IsCurrent(sealed []byte) bool {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return bytes.HasPrefix(sealed, header(v.sealing))
}

// Open decrypts what Seal returned for the same label.
func (v *Vault) Open(label string, sealed []byte) ([]byte, error) {
	if !IsSealed(sealed) || len(sealed) < nonceEnd {
		return nil, errors.New("no key opens it")
	}
	openWith := func(aead cipher.AEAD) ([]byte, error) {
		return aead.Open(nil, sealed[headerSize:nonceEnd], sealed[nonceEnd:], []byte(label))
	}
	v.mu.RLock()
	defer v.mu.RUnlock()
	id := int64(binary.BigEndian.Uint32(sealed[len(mark):]))
	if aead := v.ciphers[id]; aead != nil {
		return openWith(aead)
	}
	// Callers wait for an unknown key to arrive, and would wait for ever for one that damage has made up.
	if id == 0 || id > v.sealing+maxUnknownKeys {
		return nil, errDamagedKeyID
	}
	for _, aead := range v.ciphers {
		if _, err := openWith(aead); err == nil {
			return nil, errDamagedKeyID
		}
	}
	return nil, ErrUnknownDataKey
}
