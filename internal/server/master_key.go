package server

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/vault"
)

// A server reads its master key once, so a deleted key file would show only at the next start, when the key and the
// database's secrets are lost for good. This file notices the loss while the server still has the key. A key that the
// operator gives is left alone: they have its original, and may have taken it off this disk on purpose.

// keyFile is the file that Chasqui has made for a SQLite database's master key. The node looks at its conditions one
// at a time, so this needs no lock.
type keyFile struct {
	path string
	key  string // what the file held when it was last in order; "" if the database has left that key since

	isLost, hasRescued bool
}

// watchKeyFile remembers the key of the file that unlock has used, if it has used one. A link or a pipe in its place
// is the operator's.
func (s *Server) watchKeyFile() {
	path := vault.KeyFile(s.config.DB)
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && len(s.config.MasterKeys) == 0 {
		s.keyFile = &keyFile{path: path}
		s.keyFile.key, _ = s.keyFile.read()
	}
}

func (f *keyFile) read() (string, error) {
	content, err := os.ReadFile(f.path)
	return strings.TrimSpace(string(content)), err
}

// hasLostKey reports whether the file no longer holds the key that the next start needs, and then saves a copy of it.
func (s *Server) hasLostKey(ctx context.Context) bool {
	f := s.keyFile
	text, err := f.read()
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // That may only be a shortage of descriptors.
		return f.isLost
	}
	if text == "" || text != f.key {
		isUnder, err := s.Store.MasterKeyTest(ctx)
		if err != nil {
			return f.isLost
		}
		if !isUnder(text) {
			if !isUnder(f.key) {
				f.key = ""
			}
			s.rescueKey(s.config.now())
			return true
		}
	}
	// If the text is another than before, `chasqui db rekey` has replaced it.
	f.key, f.isLost, f.hasRescued = text, false, false
	return false
}

// rescueKey does not wait for a person, since a crash or a reboot could come first. It leaves the file itself alone,
// which may now hold another key that someone needs.
func (s *Server) rescueKey(now time.Time) {
	const lost = "a file no longer holds the master key, without which the server cannot start again; "
	f := s.keyFile
	if f.hasRescued {
		return
	}
	copied, err := vault.RescueKey(f.path, f.key, now)
	if f.hasRescued = err == nil; f.hasRescued {
		s.config.Log.Error(lost+"move the copy to its place", "file", f.path, "copy", copied)
	} else if !f.isLost {
		s.config.Log.Error(lost+"no copy can be saved, so put yours back before you stop the server",
			"file", f.path, "error", err)
	}
	f.isLost = true
}
