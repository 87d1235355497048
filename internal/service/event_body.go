package service

import "context"

// EventBody returns the bytes of an event's webhook. They cannot be masked, so support is refused.
func (c Caller) EventBody(ctx context.Context, tenant, id string) ([]byte, error) {
	name, err := c.permit(ReadPayloads, tenant)
	if err != nil {
		return nil, err
	}
	return c.store.EventBody(ctx, name, id)
}
