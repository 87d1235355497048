package certificate

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"time"
)

// Files serves the certificate that is in a pair of files. Its methods that read them are for one goroutine.
type Files struct {
	Current
	ChainFile, KeyFile string
	Domain             string // that the certificate must be for, if it is not empty
	Log                *slog.Logger

	chain, key []byte // as they were when they were last taken
}

// Refresh takes what the files hold now. If that cannot be served, the former certificate stays.
func (f *Files) Refresh(now time.Time) {
	if err := f.Load(now); err == nil {
		f.setFailure("")
	} else if f.setFailure(err.Error()) {
		f.Log.Error("the certificate's files cannot be used, so the former certificate stays", "error", err)
	}
}

// Load reads the files. It compares their contents, since a copy or a swapped link can keep a file's time and size.
func (f *Files) Load(now time.Time) error {
	chain, err := readFile("--tls-cert", f.ChainFile)
	if err != nil {
		return err
	}
	key, err := readFile("--tls-key", f.KeyFile)
	if err != nil || f.chain != nil && bytes.Equal(chain, f.chain) && bytes.Equal(key, f.key) {
		return err
	}
	pair, err := parsePair(chain, key)
	if err != nil {
		return fmt.Errorf("--tls-cert and --tls-key are not a whole pair in PEM: %w", err)
	}
	if f.Domain != "" && pair.Leaf.VerifyHostname(f.Domain) != nil {
		return fmt.Errorf("--tls-cert is not a certificate for %s", f.Domain)
	}
	if leaf := pair.Leaf; f.Status(now).Valid && (now.Before(leaf.NotBefore) || now.After(leaf.NotAfter)) {
		return fmt.Errorf("--tls-cert is valid only from %s to %s", leaf.NotBefore.Format(time.RFC3339),
			leaf.NotAfter.Format(time.RFC3339))
	}
	f.chain, f.key = chain, key
	f.pair.Store(pair)
	f.Log.Info("serving the certificate of --tls-cert", "expires", pair.Leaf.NotAfter)
	return nil
}

// readFile leaves the path out of its error, since it may be the key itself, given in place of its file.
func readFile(flag, path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("%s cannot be read: %w", flag, failure.Err)
	}
	return content, err
}
