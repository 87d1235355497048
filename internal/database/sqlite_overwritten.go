package database

import (
	"fmt"
	"os"
	"runtime/debug"
	"sync"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
)

// `cp backup.db chasqui.db` keeps the file and changes its contents. SQLite would go on committing, and mix its log
// with the backup's pages into a database that is damaged. The file's size and time cannot show this, since checkpoints
// change both, also those of other processes. But cp first cuts the file to nothing, which SQLite never does, and Linux
// then discards what a process has written to a private mapping of it. So a mark in such a mapping tells, and looking
// at it takes no system call.

const (
	overwrittenSuffix = ".overwritten"
	canaryMark        = 0xff // A database begins with the letter S.
)

var errOverwritten error = &apperr.Error{
	Code:    apperr.CodeUnavailable,
	Message: "the database's file was overwritten while in use; stop the server and restore a backup",
}

// canary notices that a database's file has been overwritten.
type canary struct {
	path  string
	mu    sync.Mutex
	page  []byte // nil where the system cannot tell, and once closed
	unmap func() error
}

// check also leaves a note beside the database, so that a restart does not serve the mixture.
func (c *canary) check() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.page == nil || c.isMarked() {
		return nil
	}
	_ = os.WriteFile(c.path+overwrittenSuffix, nil, 0o600) // Its use is refused even if this fails.
	return errOverwritten
}

func (c *canary) isMarked() (isMarked bool) {
	// Reading the page is a fault while the file is empty.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { _ = recover() }()
	return c.page[0] == canaryMark
}

func (c *canary) close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.page == nil {
		return nil
	}
	c.page = nil
	return c.unmap()
}

func refuseOverwritten(path string) error {
	if _, err := os.Stat(path + overwrittenSuffix); err == nil {
		return fmt.Errorf("%s was overwritten while in use, which damages it: delete %[1]s-wal, %[1]s-shm and %[1]s%s, "+
			"and copy the backup to its place again", path, overwrittenSuffix)
	}
	return nil
}
