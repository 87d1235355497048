package service

import (
	"cmp"
	"context"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// EventTypes lists the environment's catalogue, which tenant keys can read too.
func (c Caller) EventTypes(
	ctx context.Context, paging webhook.Paging,
) (page webhook.Page[webhook.EventType], err error) {
	if err := c.check(Read, c.Key.Tenant); err != nil {
		return page, err
	}
	return c.store.EventTypes(ctx, c.Key.Environment, paging)
}

// EventType returns one entry of the catalogue.
func (c Caller) EventType(ctx context.Context, name string) (webhook.EventType, error) {
	if err := cmp.Or(c.check(Read, c.Key.Tenant), webhook.TypeSpelling.Check("name", name)); err != nil {
		return webhook.EventType{}, err
	}
	return c.store.EventType(ctx, c.Key.Environment, name)
}

// PutEventType creates or replaces an entry of the catalogue, and reports whether it is new.
func (c Caller) PutEventType(
	ctx context.Context, entry webhook.EventType,
) (_ webhook.EventType, created bool, err error) {
	act, err := c.actOnAll()
	if err := cmp.Or(err, entry.Validate()); err != nil {
		return webhook.EventType{}, false, err
	}
	return c.store.PutEventType(ctx, act, entry)
}

// DeleteEventType removes an entry of the catalogue.
func (c Caller) DeleteEventType(ctx context.Context, name string) error {
	act, err := c.actOnAll()
	if err := cmp.Or(err, webhook.TypeSpelling.Check("name", name)); err != nil {
		return err
	}
	return c.store.DeleteEventType(ctx, act, name)
}

// testEntry returns the event that a test sends.
func (c Caller) testEntry(ctx context.Context, eventType string) (entry webhook.Entry, err error) {
	if entry.Type, entry.Data =
		cmp.Or(eventType, webhook.TypeTest), []byte(`{"test":true}`); entry.Type == webhook.TypeTest {
		return entry, nil
	}
	if eventType == webhook.TypeOrderReconciled {
		return sampleOrder(), nil
	}
	if c.Key.Environment != webhook.Test {
		return entry, apperr.Invalid("type",
			"can be given only in the environment test, since in live an example could ship an order")
	}
	if err := webhook.TypeSpelling.Check("type", eventType); err != nil {
		return entry, err
	}
	found, err := c.store.EventType(ctx, webhook.Test, eventType)
	switch entry.Data = found.Example; {
	case apperr.CodeOf(err) == apperr.CodeNotFound:
		err = apperr.Invalid("type", "is not in the catalogue, "+apperr.RemedyListEventTypes)
	case err == nil && found.Example == nil:
		err = apperr.Invalid("type", "has no example in the catalogue")
	}
	return entry, err
}
