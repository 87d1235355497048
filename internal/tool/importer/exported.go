package importer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/lib/strictjson"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// LineKind marks the lines of an export that hold what endpoints depend on. An endpoint's own line has none.
type LineKind string

// The kinds of line.
const (
	KindFormat    LineKind = "format"
	KindEventType LineKind = "event_type"
	KindTenant    LineKind = "tenant"
)

// FormatLine is a format in an export.
type FormatLine struct {
	Kind LineKind `json:"kind"`
	Name string   `json:"name"`
	webhook.FormatSettings
}

// EventTypeLine is an entry of the catalogue in an export.
type EventTypeLine struct {
	Kind LineKind `json:"kind"`
	webhook.EventType
}

// TenantLine is a tenant's name and metadata in an export.
type TenantLine struct {
	Kind LineKind `json:"kind"`
	ID   string   `json:"id"`
	webhook.TenantProfile
}

// addLine reads a line that is no endpoint. A fault in one stops the import, since any endpoint may depend on it.
func (p *Plan) addLine(kind LineKind, text []byte) error {
	switch kind {
	case KindFormat:
		var line FormatLine
		if err := strictjson.Decode(text, &line); err != nil {
			return err
		}
		if webhook.ZeroIfNull(line.Default) {
			p.defaultFormat = line.Name
		}
		if line.Default = nil; signing.BuiltInFormat(line.Name) != nil {
			return nil
		}
		p.formats[line.Name] = line.FormatSettings
		_, invalid := signing.NewFormat(line.FormatSettings)
		return cmp.Or(webhook.IDSpelling.Check("name", line.Name), invalid)
	case KindEventType:
		var line EventTypeLine
		err := strictjson.Decode(text, &line)
		p.eventTypes = slices.Insert(p.eventTypes, 0, line.EventType) // An export has the newest first.
		return cmp.Or(err, line.Validate())
	case KindTenant:
		var line TenantLine
		err := strictjson.Decode(text, &line)
		p.tenants = append(p.tenants, webhook.TenantEntry{ID: line.ID, TenantProfile: line.TenantProfile})
		return cmp.Or(err, webhook.TenantSpelling.Check("id", line.ID), line.Validate())
	}
	return fmt.Errorf("kind: must be %s, %s or %s, or be left out for an endpoint",
		KindFormat, KindEventType, KindTenant)
}

// checkExported finds the faults that only an exported endpoint can have.
func (im *Importer) checkExported(e *entry) error {
	switch {
	case e.Damaged:
		return errors.New("was damaged when it was exported, so the file lacks its settings")
	case e.Carried != nil && e.Secret == "" && !im.exists(e.Name):
		return errors.New("secret: was left out of the export, and a new one would make the receiver refuse its " +
			"webhooks; export again with --secrets")
	}
	return nil
}

// fitToServer takes out of the plan of an export what the server has, unless that is to be overwritten.
func (im *Importer) fitToServer(ctx context.Context, plan *Plan) error {
	if only := im.options.Tenant; only != "" {
		plan.tenants = slices.DeleteFunc(plan.tenants, func(t webhook.TenantEntry) bool { return t.ID != only })
	}
	if len(plan.tenants)+len(plan.eventTypes) > 0 {
		if err := im.keepStored(ctx, plan); err != nil {
			return err
		}
	}
	if len(plan.formats) == 0 && plan.defaultFormat == "" {
		return nil
	}
	overwrite := im.options.Overwrite.Covers(webhook.OverwriteAll)
	formats, err := call[webhook.Page[webhook.Format]](ctx, im, http.MethodGet, "/v1/formats", nil)
	for _, stored := range formats.Data {
		// A server that is in use has a default that its own merchants rely on.
		isInUse := len(im.stored) > 0 || stored.Name != webhook.FormatStandard
		if stored.Default && plan.defaultFormat != "" && isInUse && !overwrite {
			if stored.Name != plan.defaultFormat {
				plan.kept = append(plan.kept, Note{stored.Name, "the default format; --overwrite all would undo that"})
			}
			plan.defaultFormat = ""
		}
		if exported, named := plan.formats[stored.Name]; named {
			if bytes.Equal(asJSON(exported), asJSON(stored.FormatSettings)) {
				delete(plan.formats, stored.Name)
			} else if !overwrite {
				im.keepFormat(plan, stored.Name)
			}
		}
	}
	return err
}

// keepFormat refuses the new endpoints whose receivers expect another format than the server has under that name.
func (im *Importer) keepFormat(plan *Plan, name string) {
	delete(plan.formats, name)
	plan.kept = append(plan.kept, Note{name, "the format; --overwrite all would undo that"})
	for _, e := range plan.goodEntries() {
		if e.Format == name && !im.exists(e.Name) {
			e.fail(fmt.Errorf("format: the server has another %s than the file; rename it in the file, or replace the "+
				"server's with --overwrite all", name))
		}
	}
}

// checkSecret does for a format that the server does not have yet what the server's check would.
func (e *entry) checkSecret(settings webhook.FormatSettings) error {
	format, err := signing.NewFormat(settings)
	if err == nil && e.Secret != "" {
		_, err = format.Key(e.Secret)
	}
	return err
}
