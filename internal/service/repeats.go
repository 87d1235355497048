package service

import (
	"context"

	"github.com/chasqui-hooks/chasqui/internal/store"
)

// AnswerOnce runs do for the request that Caller.Once has named, unless that has been answered before. It needs no
// right, since do checks its own. See store.AnswerOnce.
func AnswerOnce[Answer any](ctx context.Context, c Caller, do func(context.Context) *Answer) (*Answer, error) {
	act := store.Action{Actor: c.Key.Actor(), ByTenant: !c.Key.IsOperator(), Repeat: c.repeat}
	act.Tenant.Env, act.Tenant.ID = c.Key.Environment, c.Key.Tenant
	return store.AnswerOnce(ctx, c.store, act, do)
}
