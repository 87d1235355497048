package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxInput bounds a file that is checked as a whole before any of it is sent.
const maxInput = 256 << 20

// readInput returns the text of a file, or of standard input for "-". It stops waiting when ctx ends,
// so that Ctrl-C works while a terminal is being read.
func readInput(ctx context.Context, name string, input io.Reader) ([]byte, error) {
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		input = file
	}
	var content []byte
	read := make(chan error, 1)
	go func() {
		var err error
		content, err = io.ReadAll(io.LimitReader(transform.NewReader(input, unicode.BOMOverride(transform.Nop)), maxInput+1))
		read <- err
	}()
	select {
	case <-ctx.Done():
		return nil, errors.New("interrupted while reading the input; nothing was sent")
	case err := <-read:
		if len(content) > maxInput {
			err = fmt.Errorf("the input is over the limit of %s; split it", humanize.IBytes(maxInput))
		}
		return content, err
	}
}

// badLines collects what is wrong with a file, so that one run names several faults.
type badLines []error

func (b *badLines) add(line int, err error) { *b = append(*b, fmt.Errorf("line %d: %w", line, err)) }

func (b badLines) full() bool { return len(b) >= 10 }

func (b badLines) err() error {
	if len(b) == 0 {
		return nil
	}
	return errors.Join(errors.New("nothing was sent; correct the input"+onlyIf(b.full(), ", of which these are the first faults")+":"), errors.Join(b...))
}
