//go:build !linux

package database

// place does nothing on this system, which need not discard a private mapping when its file is cut.
func (c *canary) place(*sqliteConn) {}
