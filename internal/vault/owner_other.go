//go:build !unix

package vault

import (
	"io/fs"
	"os"
)

// copyAccess has nothing to do where a file takes its rights from its directory.
func copyAccess(*os.File, fs.FileInfo) error { return nil }
