//go:build linux || darwin

package database

import (
	"math"

	"golang.org/x/sys/unix"
)

// roomForLog is how many bytes the log of a database could take, with those that it has.
func roomForLog(path string) int64 {
	room := uint64(math.MaxInt64)
	var disk unix.Statfs_t
	if unix.Statfs(path, &disk) == nil && disk.Blocks > 0 { // some file systems state no size
		room = min(room, disk.Bavail*uint64(disk.Bsize)+uint64(fileSize(path+"-wal")))
	}
	var fileLimit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_FSIZE, &fileLimit) == nil {
		room = min(room, fileLimit.Cur)
	}
	return int64(room)
}
