package server

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/vault"
)

// A server reads its master key once, so a deleted key file would show only at the next start, when the key and the
// database's secrets are lost for good. This file notices the loss while the server still has the key.

// keyFile is a file from which the server has read a master key.
type keyFile struct {
	path string
	// isGiven is set if a variable names the file. Such a file may get the next key before the restart that takes it,
	// as a secret of Kubernetes does.
	isGiven    bool
	isPrevious bool

	mu          sync.Mutex
	key         string // what the file held when it was last in order; "" if the database has left that key since
	lostAt      time.Time
	isLost      bool
	hasRescued  bool
	hasReported bool
}

// watchKeyFiles remembers the keys of the files that unlock has used.
func (s *Server) watchKeyFiles() {
	files := []*keyFile{{path: vault.KeyFile(s.config.DB)}}
	if len(s.config.MasterKeys) > 0 {
		files = []*keyFile{
			{path: s.config.MasterKeyFile, isGiven: true},
			{path: s.config.PreviousMasterKeyFile, isGiven: true, isPrevious: true},
		}
	}
	for _, f := range files {
		// A pipe can be read only once.
		if info, err := os.Stat(f.path); err == nil && info.Mode().IsRegular() {
			f.key, _ = f.read()
			s.keyFiles = append(s.keyFiles, f)
		}
	}
}

func (f *keyFile) read() (string, error) {
	content, err := os.ReadFile(f.path)
	if err != nil { // The file may have been missed in the instant in which it was exchanged.
		content, err = os.ReadFile(f.path)
	}
	return strings.TrimSpace(string(content)), err
}

// hasLostKey reports whether a file no longer holds the key that the next start needs, and then saves a copy of it.
func (s *Server) hasLostKey(ctx context.Context, f *keyFile) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	text, unread := f.read()
	isInOrder := text != "" && text == f.key
	if !isInOrder {
		isUnder, err := s.Store.MasterKeyTest(ctx)
		if err != nil {
			return f.isLost
		}
		if isUnder(text) { // `chasqui db rekey` has replaced it.
			f.key, isInOrder = text, true
		} else if !isUnder(f.key) {
			f.key, isInOrder = "", f.isPrevious
		}
	}
	now := s.config.now()
	if isInOrder {
		f.lostAt, f.isLost, f.hasRescued, f.hasReported = time.Time{}, false, false, false
		return false
	}
	if f.lostAt.IsZero() {
		f.lostAt = now
	}
	// A change of keys ends with a restart, and a failed read may only be a shortage of descriptors.
	_, notAKey := vault.ParseKey(text)
	mayPass := f.isGiven && notAKey == nil || unread != nil && !errors.Is(unread, fs.ErrNotExist)
	if f.isLost = f.isLost || !mayPass || now.Sub(f.lostAt) >= s.Store.FailingAfter(); f.isLost && !f.hasRescued {
		s.rescueKey(f, now)
	}
	return f.isLost
}

// rescueKey does not wait for a person, since a crash or a reboot could come first. It leaves the file itself alone,
// which may now hold another key that someone needs.
func (s *Server) rescueKey(f *keyFile, now time.Time) {
	const lost = "a file no longer holds the master key, without which the server cannot start again; "
	copied, err := vault.RescueKey(f.path, f.key, now)
	if f.hasRescued = err == nil; f.hasRescued {
		s.config.Log.Error(lost+"move the copy to its place", "file", f.path, "copy", copied)
	} else if !f.hasReported {
		s.config.Log.Error(lost+"no copy can be saved, so put yours back before you stop the server",
			"file", f.path, "error", err)
	}
	f.hasReported = true
}
