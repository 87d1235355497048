package store

import (
	"context"
	"encoding/json"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// eventTypeRecord is the stored form of a catalogue's entry. Its JSON is kept as text, which no encoder rewrites.
type eventTypeRecord struct {
	Description string `json:"description"`
	Schema      string `json:"schema,omitzero"`
	Example     string `json:"example,omitzero"`
}

// optionalJSON takes null for no value.
func optionalJSON(text string) json.RawMessage {
	if text == "" || text == "null" {
		return nil
	}
	return json.RawMessage(text)
}

func (r eventTypeRecord) shown(name string) webhook.EventType {
	return webhook.EventType{Name: name, EventTypeSettings: webhook.EventTypeSettings{
		Description: r.Description, Schema: optionalJSON(r.Schema), Example: optionalJSON(r.Example),
	}}
}

func scanEventTypes(each func(stamp.Stamp, webhook.EventType)) database.Scanner {
	return func(row database.Row) error {
		var ref stamp.Stamp
		var name string
		var definition []byte
		if err := row.Scan(&ref, &name, &definition); err != nil {
			return err
		}
		var record eventTypeRecord
		err := json.Unmarshal(definition, &record)
		each(ref, record.shown(name))
		return err
	}
}

var eventTypesTable = ownedTable{
	alias: "c", selectRows: "SELECT c.ref, c.name, c.definition FROM event_types c WHERE TRUE",
	selectSizes: "SELECT length(c.definition) FROM event_types c WHERE TRUE",
}

// EventTypes lists an environment's catalogue.
func (s *Store) EventTypes(
	ctx context.Context, env webhook.Environment, paging webhook.Paging,
) (webhook.Page[webhook.EventType], error) {
	page := newPager[webhook.EventType](paging)
	err := s.list(ctx, func(r *Reader) error {
		return listOwned(r, page, scanEventTypes(page.add), eventTypesTable, webhook.Tenant{Env: env}, paging)
	})
	return page.Page, err
}

// EventType returns one entry of a catalogue.
func (s *Store) EventType(
	ctx context.Context, env webhook.Environment, name string,
) (found webhook.EventType, err error) {
	err = s.Read(ctx, func(r *Reader) error {
		found, err = r.eventType(env, name)
		return err
	})
	return found, err
}

func (r *Reader) eventType(env webhook.Environment, name string) (found webhook.EventType, err error) {
	err = r.Query(scanEventTypes(func(_ stamp.Stamp, t webhook.EventType) { found = t }),
		eventTypesTable.selectRows+" AND c.env = $1 AND c.name = $2", env, name)
	if err == nil && found.Name == "" {
		err = notFound("event type", name)
	}
	return found, err
}

// PutEventType creates or replaces an entry of a catalogue.
func (s *Store) PutEventType(
	ctx context.Context, act Action, entry webhook.EventType,
) (shown webhook.EventType, created bool, err error) {
	record := eventTypeRecord{entry.Description, string(entry.Schema), string(entry.Example)}
	definition, err := json.Marshal(record)
	if err != nil {
		return shown, false, err
	}
	err = s.Write(ctx, LaneOfTenant(act.Tenant), func(t *Txn) error {
		var count, namesakes int
		err := t.Query(database.Into(&count, &namesakes),
			"SELECT COUNT(*), COUNT(*) FILTER (WHERE name = $2) FROM event_types WHERE env = $1",
			act.Tenant.Env, entry.Name)
		if created = namesakes == 0; err == nil && created && count >= webhook.MaxEventTypes {
			return apperr.Errorf(apperr.CodeInvalid, "a catalogue can have at most %d types; delete one first",
				webhook.MaxEventTypes)
		}
		t.Exec(`INSERT INTO event_types (ref, env, name, definition) VALUES ($1, $2, $3, $4)
			ON CONFLICT (env, name) DO UPDATE SET definition = excluded.definition`, t.newStamp(stamp.Home(act.Tenant)),
			act.Tenant.Env, entry.Name, definition)
		t.Audit(act, "event_type.put", entry.Name, "")
		return err
	})
	return record.shown(entry.Name), created, err
}

// DeleteEventType removes an entry of a catalogue. Endpoints that name the type go on getting it.
func (s *Store) DeleteEventType(ctx context.Context, act Action, name string) error {
	return s.Write(ctx, LaneOfTenant(act.Tenant), func(t *Txn) error {
		_, err := t.eventType(act.Tenant.Env, name)
		t.Exec("DELETE FROM event_types WHERE env = $1 AND name = $2", act.Tenant.Env, name)
		t.Audit(act, "event_type.delete", name, "")
		return err
	})
}

// checkCatalogued refuses new event_types of an endpoint that the catalogue does not have, if there is a catalogue. A
// tenant with sources is not checked, since it also gets its providers' types, which no catalogue lists.
func (r *admission) checkCatalogued(name webhook.Tenant, entries, before []string) error {
	if len(entries) == 0 {
		return nil
	}
	catalogue, err := r.catalogue()
	if err != nil || len(catalogue) == 0 {
		return err
	}
	refusal := webhook.CheckCatalogued(entries, before, catalogue)
	if refusal == nil {
		return nil
	}
	var source stamp.Stamp
	err = r.Query(database.Into(&source),
		"SELECT s.ref FROM tenants t, sources s WHERE t.id = $1 AND t.env = $2 AND s.tenant = t.ref LIMIT 1",
		name.ID, name.Env)
	if err != nil || source != 0 {
		return err
	}
	return refusal
}
