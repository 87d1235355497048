package vault

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/durable"
)

const timeInName = "20060102T150405.000Z"

// KeyFile is the path of the file that holds the master key of a SQLite database.
func KeyFile(database string) string { return database + ".key" }

// NextKeyFile holds the key that is to replace that one, while a change of key is unfinished.
func NextKeyFile(database string) string { return KeyFile(database) + ".new" }

// ReadKeyFile reads a master key.
func ReadKeyFile(path string) (MasterKey, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return MasterKey{}, err
	}
	key, err := ParseKey(string(text))
	if err != nil {
		return key, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}

// ReadKeyFiles returns the keys beside a SQLite database. The error is fs.ErrNotExist if there are none.
func ReadKeyFiles(database string) (keys MasterKeys, err error) {
	// In this order a key is not missed while ReplaceKeyFile renames it.
	for _, path := range []string{NextKeyFile(database), KeyFile(database)} {
		var key MasterKey
		if key, err = ReadKeyFile(path); err == nil {
			keys = append(keys, key)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return keys, err
}

// CreateKeyFile writes a new master key to a file that only its owner can read.
func CreateKeyFile(path string) error { return writeKeyFile(path, NewKey()+"\n", nil) }

// CreateNextKeyFile begins a change of key. Whoever can read the key file can read the next one.
func CreateNextKeyFile(database string) error {
	current, err := os.Lstat(KeyFile(database))
	if err != nil {
		return err
	}
	if !current.Mode().IsRegular() { // a rename would replace the link, and leave the old key where it leads
		return fmt.Errorf(
			"%s is a link, which this does not replace; name it in %s_FILE, and a new key's file in %s_FILE",
			KeyFile(database), PreviousKeyVariable, KeyVariable)
	}
	return writeKeyFile(NextKeyFile(database), NewKey()+"\n", current)
}

// ReplaceKeyFile ends a change of key. Older backups need the old one, which goes to the file that it returns.
func ReplaceKeyFile(database string, now time.Time) (retired string, err error) {
	current, err := os.Stat(KeyFile(database))
	if err != nil {
		return "", err
	}
	old, err := os.ReadFile(KeyFile(database))
	if err != nil {
		return "", err
	}
	retired = KeyFile(database) + ".until-" + now.UTC().Format(timeInName)
	if err := writeKeyFile(retired, string(old), current); err != nil {
		return "", err
	}
	return retired, durable.Rename(NextKeyFile(database), KeyFile(database))
}

// RescueKey saves a key beside the file that has lost it, and returns the copy's path.
func RescueKey(path, key string, now time.Time) (string, error) {
	if key == "" {
		return "", errors.New("the database has a newer key than this server")
	}
	copied := path + ".rescued-" + now.UTC().Format(timeInName)
	return copied, writeKeyFile(copied, key+"\n", nil)
}

// writeKeyFile waits for the disk. The file gets its name only when it is whole, and never replaces another.
// It has the owner and the mode of like, unless that is nil.
func writeKeyFile(path, text string, like fs.FileInfo) error {
	partial, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-*")
	if err != nil {
		return fmt.Errorf("create the master key: %w", err)
	}
	defer os.Remove(partial.Name())
	if _, err = partial.WriteString(text); err == nil && like != nil {
		err = copyAccess(partial, like)
	}
	if err = errors.Join(err, partial.Sync(), partial.Close()); err != nil {
		return fmt.Errorf("write the master key: %w", err)
	}
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("create the master key %s: %w", path, fs.ErrExist)
	}
	return durable.Rename(partial.Name(), path)
}
