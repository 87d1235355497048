package service

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/tool/sheet"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// maxRecipientsBytes bounds the CSV of recipients, which is built in memory.
const maxRecipientsBytes = 4 * webhook.PageBytes

// Retract takes published events back for good, or with DryRun only counts them.
func (c Caller) Retract(ctx context.Context, request webhook.RetractionRequest) (webhook.Retraction, error) {
	act, err := c.actOnEach(Administer, request.Reason)
	if err = cmp.Or(err, request.Validate()); !request.DryRun {
		err = cmp.Or(err, requireReason(request.Reason))
	}
	if err != nil {
		return webhook.Retraction{}, err
	}
	retraction, err := c.store.Retract(ctx, act, request)
	if err == nil {
		retraction.RetainedSince, err = c.store.RetainedSince(ctx, act.Tenant.Env, c.service.node.Retention,
			request.Since)
	}
	return retraction, err
}

// Retractions lists the environment's retractions.
func (c Caller) Retractions(ctx context.Context, paging webhook.Paging) (webhook.Page[webhook.Retraction], error) {
	name, err := c.permitList(Inspect, AllTenants)
	if err != nil {
		return webhook.Page[webhook.Retraction]{}, err
	}
	return c.store.Retractions(ctx, name.Env, paging)
}

// Retraction says how far a retraction has come.
func (c Caller) Retraction(ctx context.Context, id string) (retraction webhook.Retraction, err error) {
	name, err := c.permitList(Inspect, AllTenants)
	if err == nil {
		retraction, err = c.store.Retraction(ctx, name.Env, id)
	}
	if err == nil { // Retention counts a retracted event's age from its retraction.
		retraction.RetainedSince, err = c.store.RetainedSince(ctx, name.Env, c.service.node.Retention,
			retraction.CreatedAt)
	}
	return retraction, err
}

// Recipients lists the endpoints that have a retraction's events, or may have them.
func (c Caller) Recipients(
	ctx context.Context, id string, paging webhook.Paging,
) (page webhook.Page[webhook.Recipient], err error) {
	retraction, err := c.Retraction(ctx, id)
	if err == nil {
		page, err = c.store.Recipients(ctx, c.Key.Environment, id, paging)
	}
	page.RetainedSince = retraction.RetainedSince
	return page, err
}

// RecipientsCSV is all of Recipients as one file. A file cannot say that it is incomplete, so there is none while the
// retraction goes on.
func (c Caller) RecipientsCSV(ctx context.Context, id string) ([]byte, error) {
	retraction, err := c.Retraction(ctx, id)
	if err != nil {
		return nil, err
	}
	if !retraction.Done {
		return nil, apperr.Errorf(apperr.CodeUnavailable, "the retraction is still going on; try again shortly")
	}
	var file bytes.Buffer
	rows := [][]string{webhook.RecipientColumns}
	for paging := (webhook.Paging{Limit: webhook.MaxLimit}); file.Len() < maxRecipientsBytes; rows = nil {
		page, err := c.store.Recipients(ctx, c.Key.Environment, id, paging)
		for _, recipient := range page.Data {
			rows = append(rows, recipient.Cells())
		}
		if err = cmp.Or(err, sheet.Write(&file, rows)); err != nil || page.Next == "" {
			return file.Bytes(), err
		}
		paging.After = page.Next
	}
	return nil, apperr.Errorf(apperr.CodeConflict,
		"the list is too long for one answer; read it in pages, or with `chasqui retractions recipients`")
}

// permitEvent checks a right to one event. A tenant key has none to a retracted event, or it could still act on it.
func (c Caller) permitEvent(ctx context.Context, right Right, tenant, id string) (webhook.Tenant, error) {
	name, err := c.permit(right, tenant)
	if err != nil || c.Key.IsOperator() {
		return name, err
	}
	retracted, err := c.store.IsRetracted(ctx, name, id)
	if retracted {
		err = apperr.Errorf(apperr.CodeNotFound, "the operator has retracted the event %.140q; disregard it", id)
	}
	return name, err
}

// withoutRetracted takes the events that permitEvent would refuse out of a search's matches.
func (c Caller) withoutRetracted(ctx context.Context, matches []webhook.Match) (_ []webhook.Match, err error) {
	matches = slices.DeleteFunc(matches, func(m webhook.Match) bool {
		if m.Kind != webhook.MatchEvent {
			return false
		}
		_, refusal := c.permitEvent(ctx, Read, m.Tenant, m.ID)
		if apperr.CodeOf(refusal) != apperr.CodeNotFound {
			err = cmp.Or(err, refusal)
		}
		return refusal != nil
	})
	return matches, err
}
