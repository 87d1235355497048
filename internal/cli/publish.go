package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const batchStart, batchEnd = `{"events":[`, `]}`

type publishCommand struct {
	File string `arg:"" default:"-" help:"The events; standard input by default."`
	targetFlags
	MaxBody bodySize `shared:"" default:"4MiB" help:"The server's limit for a request."`
	connectionFlags
}

func (c *publishCommand) Help() string {
	return "Every event is checked before any is sent, and its data goes out byte for byte. " +
		"Give events an id: then a run that failed halfway can simply be repeated."
}

// published is the receipt of the event on a line.
type published struct {
	Line int `json:"line"`
	webhook.Receipt
}

func (c *publishCommand) Run(ctx context.Context, s *session) error {
	path, err := s.ownPath("events")
	if err != nil {
		return err
	}
	input, err := readInput(ctx, c.File, s.In)
	if err != nil {
		return err
	}
	drafts, err := readDrafts(input, int(c.MaxBody))
	if err == nil {
		err = c.address(drafts, int(c.MaxBody))
	}
	if err != nil {
		return err
	}

	done, progress := []published{}, s.progress()
	for sizeLimit := int(c.MaxBody); len(done) < len(drafts); {
		batch, size := nextBatch(drafts[len(done):], sizeLimit)
		receipts, err := sendBatch(ctx, s, path, batch)
		// This server, or a proxy in front of it, has a lower limit than --max-body, so smaller batches are tried.
		if statusOf(err) == http.StatusRequestEntityTooLarge && len(batch) > 1 {
			sizeLimit = size / 2
			continue
		}
		if err != nil {
			return errors.Join(onLine(err, batch),
				describeOutcome(drafts, len(done), onlyIf(mayHaveArrived(err), len(batch))), s.showPublished(done))
		}
		for i, receipt := range receipts {
			done = append(done, published{batch[i].line, receipt})
		}
		progress("%d of %d events published", len(done), len(drafts))
	}
	return s.showPublished(done)
}

// nextBatch returns as many of the drafts as one request takes, at least one, and that request's size.
func nextBatch(drafts []draft, sizeLimit int) (batch []draft, size int) {
	size = len(batchStart) + len(batchEnd)
	for i, d := range drafts {
		if i == webhook.MaxBatch || i > 0 && size+len(d.text)+1 > sizeLimit {
			return drafts[:i], size
		}
		size += len(d.text) + 1
	}
	return drafts, size
}

// sendBatch splices the events into the body, since an encoder would reformat their data.
func sendBatch(ctx context.Context, s *session, path string, batch []draft) ([]webhook.Receipt, error) {
	// A single event is sent without the batch's wrapper, which could take one that just fits over the limit.
	if len(batch) == 1 {
		receipt, err := call[webhook.Receipt](ctx, s, http.MethodPost, path, json.RawMessage(batch[0].text))
		return []webhook.Receipt{receipt}, err
	}
	texts := make([][]byte, len(batch))
	for i, d := range batch {
		texts[i] = d.text
	}
	body := slices.Concat([]byte(batchStart), bytes.Join(texts, []byte(",")), []byte(batchEnd))
	receipts, err := call[webhook.Page[webhook.Receipt]](ctx, s, http.MethodPost, path+"/batch", json.RawMessage(body))
	if err == nil && len(receipts.Data) != len(batch) {
		err = fmt.Errorf("the answer has %s for %d events; check --url",
			count(len(receipts.Data), "receipt"), len(batch))
	}
	return receipts.Data, err
}

// onLine names the line of an event that only the server could refuse: for its size, its target, or an id that is
// taken.
func onLine(err error, batch []draft) error {
	refusal, ok := errors.AsType[*client.Error](err)
	if !ok {
		return err
	}
	for i, d := range batch {
		place := onlyIf(len(batch) > 1, fmt.Sprintf("events[%d].", i))
		if strings.HasPrefix(refusal.Field, place+"to.") {
			return fmt.Errorf("line %d: %s", d.line, strings.TrimPrefix(err.Error(), place))
		}
		isTaken := refusal.Status == http.StatusConflict && refusal.Detail == webhook.EventIDTaken(d.id).Detail()
		if isTaken || refusal.Status == http.StatusRequestEntityTooLarge {
			return fmt.Errorf("line %d: %w", d.line, err)
		}
	}
	return err
}

// describeOutcome tells the user what became of each event after a failure, so that a second run sends none twice. The
// first sent events were published, the next doubtful ones may have been, and the rest were not.
func describeOutcome(drafts []draft, sent, doubtful int) error {
	var lines []error
	add := func(label string, part []draft) {
		switch len(part) {
		case 0:
		case 1:
			lines = append(lines, fmt.Errorf("%s: the event on line %d", label, part[0].line))
		default:
			lines = append(lines,
				fmt.Errorf("%s: the %d events on lines %d to %d", label, len(part), part[0].line,
					part[len(part)-1].line))
		}
	}
	add("published", drafts[:sent])
	add("not confirmed, so either published or not", drafts[sent:sent+doubtful])
	add("not published", drafts[sent+doubtful:])
	switch {
	case slices.ContainsFunc(drafts[:sent+doubtful], func(d draft) bool { return d.id == "" }):
		lines = append(lines,
			errors.New("leave out what was published before you try again: an event without an id would be sent twice"))
	case sent+doubtful > 0:
		lines = append(lines,
			errors.New("it is safe to publish the whole input again: those events have ids, so none is sent twice"))
	}
	return errors.Join(lines...)
}

func (s *session) showPublished(done []published) error {
	var duplicates, deliveries int
	var unwanted, outdated, warnings []string
	for _, p := range done {
		if p.Warning != "" {
			warnings = append(warnings, p.ID+": "+p.Warning)
		}
		if deliveries += p.Deliveries; p.Duplicate {
			duplicates++
			continue
		}
		if p.Deliveries == 0 {
			unwanted = append(unwanted, p.ID)
		}
		if p.Warning == "" && p.StateApplied != nil && !*p.StateApplied {
			outdated = append(outdated, p.ID)
		}
	}
	return s.show(listOf(done), func(t *text) {
		switch {
		case len(done) == 1 && duplicates == 1:
			t.line("%s was published before, so nothing is sent.", done[0].ID)
		case len(done) == 1:
			t.line("Published %s.", done[0].ID)
		case len(done) > 1:
			t.line("Published %s.%s", count(len(done)-duplicates, "event"),
				onlyIf(duplicates > 0, fmt.Sprintf(" Skipped %d that the server had already.", duplicates)))
		}
		if deliveries > 0 {
			t.line("That makes %s.", count(deliveries, "delivery"))
		}
		if len(unwanted) > 0 {
			t.line("No endpoint wants %s (%s): stored, and sent nowhere.", count(len(unwanted), "event"),
				someOf(unwanted))
		}
		if len(outdated) > 0 {
			t.line("%s (%s) left the state as it was, which has the same version or a higher one.",
				count(len(outdated), "snapshot"), someOf(outdated))
		}
		if len(warnings) > 0 {
			t.line("%s will have no effect. The first is %s.", count(len(warnings), "event"), warnings[0])
		}
	})
}
