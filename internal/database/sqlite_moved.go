package database

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
)

// SQLite goes on committing to an open file that has been deleted or replaced, as by a restore under a running server.
// Events would then be acknowledged, and be gone at the next start. So a write first checks that the database and its
// log are still under their names.

// errFileMoved refuses a write that the next start would not find.
var errFileMoved error = &apperr.Error{
	Code: apperr.CodeUnavailable,
	Message: "the database's file or its log was moved, replaced or deleted while in use; " +
		"move it back, or stop the server and restore a backup",
}

// openFiles remembers which files a database's writer has open, by their names.
type openFiles struct {
	noted atomic.Pointer[map[string]fs.FileInfo]
}

// note is called after a commit, since only then is the log sure to exist and to stay while the writer is open.
func (f *openFiles) note(path string) {
	if f.noted.Load() != nil {
		return
	}
	files := map[string]fs.FileInfo{}
	for _, name := range []string{path, path + "-wal"} {
		name, _ = filepath.Abs(name) // If this fails, so does the Stat.
		if info, err := os.Stat(name); err == nil {
			files[name] = info
		}
	}
	f.noted.Store(&files)
}

func (f *openFiles) requireInPlace() error {
	files := f.noted.Load()
	if files == nil {
		return nil
	}
	for name, opened := range *files {
		if found, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(opened, found) {
			return errFileMoved
		}
	}
	return nil
}
