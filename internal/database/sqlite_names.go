package database

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// SQLite finds a database's log by the database's name. Under a second name it would miss the commits in that log,
// and then write over them. This file keeps a database to one name and one server.

const lockSuffix = ".lock"

var errLocked = errors.New("the file is locked")

// Reserve keeps every other server off a SQLite file until release is called or the process ends.
func Reserve(path string) (release func() error, err error) {
	if err := createFile(path); err != nil {
		return nil, err
	}
	resolved, err := canonicalPath(path)
	if err != nil {
		return nil, err
	}
	if err := refuseOverwritten(resolved); err != nil {
		return nil, err
	}
	release, err = lockNameAndContents(resolved)
	if errors.Is(err, errLocked) {
		return nil, fmt.Errorf("another chasqui server is using %s: "+
			"stop it first, or use PostgreSQL to run several", path)
	} else if err != nil {
		return nil, fmt.Errorf("lock the database %s: %w", path, err)
	}
	return release, nil
}

// WasReserved reports whether a server has used a database under this name.
func WasReserved(path string) bool {
	_, err := os.Stat(path + lockSuffix)
	return err == nil
}

func lockNameAndContents(path string) (unlock func() error, err error) {
	unlockContents, err := lockContents(path)
	if err != nil {
		return nil, err
	}
	name := flock.New(path + lockSuffix)
	locked, err := name.TryLock()
	if err == nil && !locked {
		err = errLocked
	}
	if err != nil {
		return nil, errors.Join(err, unlockContents())
	}
	return func() error { return errors.Join(name.Unlock(), unlockContents()) }, nil
}

// canonicalPath resolves the symbolic links in a path, and so returns the name beside which SQLite keeps the log. Hard
// links cannot be resolved, so a file that has some is accepted only under a name that a server has used before, as the
// lock file beside it shows.
func canonicalPath(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || !hasHardLinks(resolved) {
		return resolved, err
	}
	if !WasReserved(resolved) {
		return "", fmt.Errorf("%s is a hard link, and SQLite would damage a file that is used under two names: "+
			"give the name that its server has, or remove the other names", path)
	}
	return resolved, nil
}
