package importer

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/chasqui-hooks/chasqui/internal/terminal"
)

// mostPlaces is how many places the text names for one message. The JSON has them all.
const mostPlaces = 30

// Report says what an import did or, in a dry run, would do. It holds no secret.
type Report struct {
	DryRun     bool       `json:"dry_run"`
	Created    int        `json:"created"`
	Replaced   int        `json:"replaced"`
	Bad        int        `json:"bad"` // endpoints with a fault
	Tenants    int        `json:"tenants"`
	EventTypes int        `json:"event_types"`
	Endpoints  []Imported `json:"endpoints"`
	Faults     []Note     `json:"faults"`
	Warnings   []Note     `json:"warnings"`
	LeftBehind []Note     `json:"not_carried_over"`
}

// Imported is an endpoint that was stored.
type Imported struct {
	Name
	Place   string `json:"place"`
	Created bool   `json:"created"`
}

// Note is something to know about a place in the input.
type Note struct {
	Place   string `json:"place"`
	Message string `json:"message"`
}

func newReport(dryRun bool) Report {
	return Report{DryRun: dryRun, Endpoints: []Imported{}, Faults: []Note{}, Warnings: []Note{}, LeftBehind: []Note{}}
}

func (r *Report) addNotes(plan *Plan) {
	r.Warnings, r.LeftBehind = append(r.Warnings, plan.warnings...), append(r.LeftBehind, plan.leftBehind...)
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

func (r *Report) addEndpoint(endpoint Imported) {
	if r.Endpoints = append(r.Endpoints, endpoint); endpoint.Created {
		r.Created++
	} else {
		r.Replaced++
	}
}

// WriteText writes the report for a person at a terminal, who sees its end first.
func (r Report) WriteText(w io.Writer) error {
	lines := slices.Concat(section("Warnings:", r.Warnings), section("Not carried over:", r.LeftBehind),
		section(english.Plural(r.Bad, "bad endpoint", "")+":", r.Faults))
	if len(r.Endpoints)+r.Tenants+r.EventTypes > 0 {
		lines = append(lines, r.summary())
	}
	for _, line := range lines {
		if _, err := fmt.Fprintln(w, terminal.Safe(line)); err != nil {
			return err
		}
	}
	return nil
}

func (r Report) summary() string {
	parts := []string{fmt.Sprintf("%s (%s new, %s replaced)",
		english.Plural(len(r.Endpoints), "endpoint", ""), humanize.Comma(int64(r.Created)), humanize.Comma(int64(r.Replaced)))}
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
