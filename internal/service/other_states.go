package service

import (
	"context"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// OtherStates returns the published states that have an id and are not payments.
func (c Caller) OtherStates(ctx context.Context, tenant, id string) ([]webhook.State, error) {
	name, err := c.permit(Inspect, tenant)
	if err != nil {
		return nil, err
	}
	types, err := c.store.OtherTypes(ctx, name, id)
	if err != nil {
		return nil, err
	}
	states := make([]webhook.State, len(types))
	for i, kind := range types {
		if states[i], err = c.State(ctx, tenant, kind, id, new("")); err != nil {
			return nil, err
		}
	}
	return states, nil
}
