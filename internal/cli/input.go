package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/chasqui-hooks/chasqui/internal/api"
	"github.com/chasqui-hooks/chasqui/internal/lib/strictjson"
)

// maxInput bounds a file that is checked as a whole before any of it is sent.
const maxInput = 256 << 20

// readInput returns the text of a file, or of standard input for "-".
func readInput(ctx context.Context, name string, input io.Reader) ([]byte, error) {
	content, err := readUnchecked(ctx, name, input)
	if before, _, hasNUL := bytes.Cut(content, []byte{0}); err == nil && hasNUL {
		err = fmt.Errorf("the input is not text, since line %d has a NUL byte; save a workbook such as .xlsx as "+
			"CSV UTF-8, and any other file as UTF-8 text", bytes.Count(before, []byte("\n"))+1)
	}
	return content, err
}

// readUnchecked is readInput for a caller that has better advice for a file that is not text. It stops waiting when ctx
// ends, so that Ctrl-C works while a terminal is being read.
func readUnchecked(ctx context.Context, name string, input io.Reader) ([]byte, error) {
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
		content, err = io.ReadAll(
			io.LimitReader(transform.NewReader(input, unicode.BOMOverride(transform.Nop)), maxInput+1))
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

// readSettings reads a file that holds one JSON object. Its errors begin with the file's name, so that a fault in one
// of its fields is not reported as a fault of the flag with that name.
func readSettings[Settings any](ctx context.Context, name string, input io.Reader) (settings Settings, err error) {
	content, err := readInput(ctx, name, input)
	if err != nil {
		return settings, err
	}
	if len(content) > api.MaxSettings {
		err = fmt.Errorf("is over the limit of %s", humanize.IBytes(api.MaxSettings))
	} else {
		err = strictjson.Decode(content, &settings)
	}
	if err != nil {
		return settings, fmt.Errorf("%s: %w", cmp.Or(onlyIf(name == "-", "standard input"), name), err)
	}
	return settings, nil
}

// checkNameInFile refuses a file whose name field differs from the name on the command line. `show --json` writes that
// field, and a file that was saved from one entry would otherwise overwrite another by mistake.
func checkNameInFile(inFile, given string) error {
	if inFile != "" && inFile != given {
		return fmt.Errorf("the file has the name %s, and the command %s; to make a copy, take the name out of the file",
			inFile, given)
	}
	return nil
}

// jsonText is a flag that holds a JSON value.
type jsonText string

func (j jsonText) Validate() error {
	if j != "" && !json.Valid([]byte(j)) {
		return errors.New("must be JSON, in quotes that keep the shell from changing it")
	}
	return nil
}

func (j jsonText) MarshalJSON() ([]byte, error) { return []byte(j), nil }

// badLines collects what is wrong with a file, so that one run names several faults.
type badLines []error

func (b *badLines) add(line int, err error) { *b = append(*b, fmt.Errorf("line %d: %w", line, err)) }

func (b badLines) full() bool { return len(b) >= 10 }

func (b badLines) err() error {
	if len(b) == 0 {
		return nil
	}
	return errors.Join(
		errors.New("nothing was sent; correct the input"+onlyIf(b.full(), ", of which these are the first faults")+":"),
		errors.Join(b...))
}
