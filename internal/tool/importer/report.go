package importer

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/chasqui-hooks/chasqui/internal/lib/terminal"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// mostPlaces is how many places the text names for one message. The JSON has them all.
const mostPlaces = 30

// Report says what an import did or, in a dry run, would do. It holds no secret.
type Report struct {
	Environment webhook.Environment `json:"environment"`
	DryRun      bool                `json:"dry_run"`
	Created     int                 `json:"created"`
	Replaced    int                 `json:"replaced"` // endpoints that existed, whether or not they have changed
	Bad         int                 `json:"bad"`      // endpoints with a fault
	Tenants     int                 `json:"tenants"`
	EventTypes  int                 `json:"event_types"`
	Endpoints   []Imported          `json:"endpoints"`
	Kept        []Note              `json:"kept"` // what differs from the input, and stays
	Faults      []Note              `json:"faults"`
	Warnings    []Note              `json:"warnings"`
	LeftBehind  []Note              `json:"not_carried_over"`
}

// Imported is an endpoint that was stored.
type Imported struct {
	Name
	Place   string   `json:"place"`
	Created bool     `json:"created"`
	Changed []string `json:"changed"` // the fields, if it existed
}

// Note is something to know about a place in the input.
type Note struct {
	Place   string `json:"place"`
	Message string `json:"message"`
}

func newReport(environment webhook.Environment, dryRun bool) Report {
	return Report{
		Environment: environment, DryRun: dryRun, Endpoints: []Imported{}, Kept: []Note{}, Faults: []Note{},
		Warnings: []Note{}, LeftBehind: []Note{},
	}
}

func (r *Report) addNotes(plan *Plan) {
	r.Warnings, r.LeftBehind = append(r.Warnings, plan.warnings...), append(r.LeftBehind, plan.leftBehind...)
	r.Kept = append(r.Kept, plan.kept...)
	for _, e := range plan.entries {
		r.Bad += min(len(e.faults), 1)
		for _, fault := range e.faults {
			r.Faults = append(r.Faults, Note{e.place, fault})
		}
		for _, warning := range e.warnings {
			r.Warnings = append(r.Warnings, Note{e.place, warning})
		}
	}
}

func (r *Report) addEndpoint(e *entry) {
	if e.staysDeleted() {
		r.Kept = append(r.Kept,
			Note{e.place, "has been deleted; --overwrite " + webhook.OverwriteDeleted + " makes it again"})
		return
	}
	if kept := e.outcome.Kept; len(kept) > 0 {
		r.Kept = append(r.Kept, Note{e.place, fmt.Sprintf("%s; --overwrite %s would undo that",
			strings.Join(kept, ", "), strings.Join(kept, ","))})
	}
	if r.Endpoints = append(r.Endpoints,
		Imported{e.Name, e.place, e.outcome.Created, e.outcome.Changed}); e.outcome.Created {
		r.Created++
	} else {
		r.Replaced++
	}
}

// WriteText writes the report for a person at a terminal. What matters most comes last, since a long report scrolls
// its start away.
func (r Report) WriteText(w io.Writer) error {
	changed := "Changed:"
	if r.DryRun {
		changed = "Would change:"
	}
	lines := slices.Concat(section("Warnings:", r.Warnings), section("Not carried over:", r.LeftBehind),
		section("Kept as it has been set in Chasqui:", r.Kept), section(changed, r.changes()),
		section(english.Plural(r.Bad, "bad endpoint", "")+":", r.Faults))
	if len(r.Endpoints)+r.Tenants+r.EventTypes+len(r.Kept) > 0 {
		lines = append(lines, r.summary())
	}
	// An import with the key of a trial looks like the real one, and leaves live without endpoints.
	lines = append(lines, fmt.Sprintf("The key's environment is %s.", r.Environment))
	for _, line := range lines {
		if _, err := fmt.Fprintln(w, terminal.Safe(line)); err != nil {
			return err
		}
	}
	return nil
}

// changes names the fields that change in each endpoint that existed.
func (r Report) changes() (notes []Note) {
	for _, e := range r.Endpoints {
		if len(e.Changed) > 0 {
			notes = append(notes, Note{e.Place, strings.Join(e.Changed, ", ")})
		}
	}
	return notes
}

func (r Report) summary() string {
	changed := len(r.changes())
	parts := []string{fmt.Sprintf("%s (%s new, %s changed, %s unchanged)",
		english.Plural(len(r.Endpoints), "endpoint", ""), humanize.Comma(int64(r.Created)),
		humanize.Comma(int64(changed)), humanize.Comma(int64(r.Replaced-changed)))}
	if r.Tenants+r.EventTypes > 0 {
		parts = append(parts, english.Plural(r.Tenants, "tenant", ""), english.Plural(r.EventTypes, "event type", ""))
	}
	what := english.WordSeries(parts, "and")
	if r.Bad > 0 {
		what += ", without the " + english.Plural(r.Bad, "bad one", "")
	}
	if r.DryRun {
		return "Would import " + what + ". Nothing was changed."
	}
	return "Imported " + what + "."
}

// section says each message once, since one mistake in an export repeats on thousands of rows.
func section(title string, notes []Note) []string {
	if len(notes) == 0 {
		return nil
	}
	var messages []string
	places := map[string][]string{}
	for _, note := range notes {
		if places[note.Message] == nil {
			messages = append(messages, note.Message)
		}
		places[note.Message] = append(places[note.Message], note.Place)
	}
	lines := []string{title}
	for _, message := range messages {
		named := places[message]
		if more := len(named) - mostPlaces; more > 0 {
			named = append(named[:mostPlaces], fmt.Sprintf("and %d more (--json has all)", more))
		}
		lines = append(lines, "  "+strings.Join(named, ", ")+": "+message)
	}
	return append(lines, "")
}
