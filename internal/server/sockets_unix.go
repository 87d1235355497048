//go:build unix

package server

import "syscall"

// openFileLimit is how many files and sockets the process can have open. Go has already raised it as far as it may.
func openFileLimit() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return ampleFiles
	}
	return int(min(limit.Cur, ampleFiles))
}
