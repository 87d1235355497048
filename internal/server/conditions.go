package server

import (
	"context"
	"strconv"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// conditions returns what is wrong now with the things outside the database that this node depends on.
func (s *Server) conditions(ctx context.Context) (found []store.Condition) {
	inBoth := func(kind webhook.ProblemKind, since time.Duration) {
		for _, env := range stamp.Environments {
			found = append(found, store.Condition{Env: env, Kind: kind, Since: since})
		}
	}
	if outage := s.config.Policy.Proxy.Outage(); outage > 0 {
		inBoth(webhook.ProblemProxyDown, outage)
	}
	if s.front != nil {
		for _, condition := range s.front.conditions(s.config.now()) {
			for _, condition.Env = range stamp.Environments {
				found = append(found, condition)
			}
		}
	}
	if s.outbox == nil {
		return found
	}
	depths, err := s.outbox.Depths(ctx)
	if err != nil || s.outbox.Failing() {
		inBoth(webhook.ProblemOutboxDown, 0)
	}
	for env, depth := range depths {
		if depth.Refused > 0 {
			found = append(found, store.Condition{
				Env: env, Kind: webhook.ProblemOutboxRefused, IsFinal: true,
				Detail: strconv.FormatInt(depth.Refused, 10),
			})
		}
		if depth.OldestAge >= s.Store.FailingAfter() {
			found = append(found, store.Condition{Env: env, Kind: webhook.ProblemOutboxBehind, Since: depth.OldestAge})
		}
	}
	return found
}
