package importer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"github.com/chasqui-hooks/chasqui/internal/lib/strictjson"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// DefaultID is the id of an endpoint to which the file gives none. One made from the URL or the line
// would leave the old endpoint beside the new, and still sending, when a file is corrected or sorted.
const DefaultID = "imported"

var jsonStart = regexp.MustCompile(`^\s*(\[\s*)?\{`)

// ReadFile reads CSV or JSON Lines. A bad row is not an error, but a fault in the plan.
func (im *Importer) ReadFile(ctx context.Context, input []byte) (*Plan, error) {
	read := readCSV
	if jsonStart.Match(input) {
		read = readJSONLines
	}
	plan, err := read(input)
	if err != nil {
		return nil, err
	}
	if len(plan.entries)+len(plan.formats)+len(plan.eventTypes)+len(plan.tenants) == 0 {
		return nil, errors.New("the file has no row below its header")
	}
	for _, e := range plan.entries {
		if e.good() {
			invalid := im.complete(&e.record)
			e.fail(cmp.Or(im.checkExported(e), invalid))
		}
	}
	return plan, im.fitToServer(ctx, plan)
}

// complete fills in what the options give to every row.
func (im *Importer) complete(r *record) error {
	r.Tenant, r.ID, r.Format = cmp.Or(r.Tenant, im.options.Tenant), cmp.Or(r.ID, DefaultID),
		cmp.Or(r.Format, im.options.Format)
	switch {
	case r.Tenant == "":
		return errors.New("tenant: is missing; give each row its merchant, or the whole file one with --tenant")
	case r.Tenant != cmp.Or(im.options.Tenant, r.Tenant):
		return fmt.Errorf("tenant: is not %s, which --tenant or the key names", im.options.Tenant)
	case r.URL == "":
		return errors.New("url: is missing")
	}
	return cmp.Or(webhook.TenantSpelling.Check("tenant", r.Tenant), webhook.IDSpelling.Check("id", r.ID))
}

func readJSONLines(input []byte) (*Plan, error) {
	plan := &Plan{formats: map[string]webhook.FormatSettings{}}
	for value, err := range strictjson.Split(input) {
		if err == nil && value.Text[0] == '[' {
			err = errors.New("this is an array; write each endpoint on a line of its own, as `jq -c '.[]'` does")
		}
		var line struct {
			Kind LineKind `json:"kind"`
		}
		_ = json.Unmarshal(value.Text, &line) // Any fault shows when the line is read as an endpoint.
		if err == nil && line.Kind != "" {
			if err = plan.addLine(line.Kind, value.Text); err == nil {
				continue
			}
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", value.Line, err)
		}
		e := &entry{place: linePlace(value.Line)}
		e.decode(value.Text)
		plan.entries = append(plan.entries, e)
	}
	return plan, nil
}

func linePlace(line int) string { return fmt.Sprint("line ", line) }
