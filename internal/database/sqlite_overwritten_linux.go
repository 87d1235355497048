package database

import (
	"unsafe"

	"golang.org/x/sys/unix"
	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"
)

// place maps the file through SQLite's own descriptor, since closing another would drop SQLite's locks. An empty file has
// no page to mark. With that, and on a file system that cannot map files, the canary stays silent.
func (c *canary) place(conn *sqliteConn) {
	tls := libc.NewTLS()
	defer tls.Close()
	const size = int(unsafe.Sizeof(uintptr(0)))
	file := tls.Alloc(size)
	defer tls.Free(size)
	code := sqlite3.Xsqlite3_file_control(tls, conn.handle(), 0, sqlite3.SQLITE_FCNTL_FILE_POINTER, file)
	if code != sqlite3.SQLITE_OK || fileSize(c.path) == 0 {
		return
	}
	descriptor := inC[sqlite3.TunixFile](*inC[uintptr](file)).Fh
	if page, err := unix.Mmap(int(descriptor), 0, 1, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE); err == nil {
		page[0] = canaryMark
		c.page, c.unmap = page, func() error { return unix.Munmap(page) }
	}
}
