package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chasqui-hooks/chasqui/internal/strictjson"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// draft is a valid event that is yet to be published.
type draft struct {
	line   int    // on which it begins
	text   []byte // as it stands in the input
	id     string // "" if the server is to choose one
	digest []byte
}

// readDrafts splits input into its JSON values and validates each. So JSON Lines and an event
// that is spread over many lines need not be told apart.
func readDrafts(input []byte, sizeLimit int) (drafts []draft, err error) {
	var faults badLines
	byID := map[string]draft{}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(input), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for line, start := 1, 0; !faults.full(); {
		next := len(input) - len(bytes.TrimLeft(input[decoder.InputOffset():], " \t\r\n"))
		line, start = line+lineBreaks(input[start:next]), next
		if _, err := decoder.ReadValue(); errors.Is(err, io.EOF) {
			break
		} else if err != nil { // nothing says where the next event begins
			faults.add(line, malformed(err, input, start, line))
			break
		}
		d, err := newDraft(line, input[start:decoder.InputOffset()], sizeLimit)
		if earlier, seen := byID[d.id]; seen && !bytes.Equal(earlier.digest, d.digest) {
			err = fmt.Errorf("id: %s is on line %d too, with other content", d.id, earlier.line)
		} else if !seen && d.id != "" {
			byID[d.id] = d
		}
		if err != nil {
			faults.add(line, err)
		}
		drafts = append(drafts, d)
	}
	if len(drafts)+len(faults) == 0 {
		return nil, errors.New(`the input holds no event; one looks like {"type":"payment.succeeded","data":{"id":"pay_1"}}`)
	}
	return drafts, faults.err()
}

func newDraft(line int, text []byte, sizeLimit int) (draft, error) {
	switch {
	case text[0] == '[':
		return draft{}, errors.New("this is an array; write each event on a line of its own, as `jq -c '.[]'` does")
	case len(text) > sizeLimit:
		return draft{}, fmt.Errorf("the event is over the limit of %s; if the server takes more, say so with --max-body", humanize.IBytes(uint64(sizeLimit)))
	}
	var publication webhook.Publication
	if err := strictjson.Decode(text, &publication); err != nil {
		return draft{}, err
	}
	entry, err := publication.Entry()
	return draft{line: line, text: text, id: entry.ID, digest: entry.Digest}, err
}

// malformed describes a syntax error in the event that begins at the given offset and line.
func malformed(err error, input []byte, start, line int) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the JSON ends too early")
	}
	further := lineBreaks(input[start:max(start, int(syntax.ByteOffset))])
	return fmt.Errorf("the JSON is malformed%s: %w", onlyIf(further > 0, fmt.Sprint(", which shows on line ", line+further)), syntax.Err)
}

func lineBreaks(text []byte) int { return bytes.Count(text, []byte("\n")) }
