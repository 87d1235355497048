package server

import (
	"context"
	"strconv"

	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// conditions returns what is wrong now with the things outside the database that this node depends on.
func (s *Server) conditions(ctx context.Context) (found []store.Condition) {
	inBoth := func(condition store.Condition) {
		for _, condition.Env = range stamp.Environments {
			found = append(found, condition)
		}
	}
	if outage := s.config.Policy.Proxy.Outage(); outage > 0 {
		inBoth(store.Condition{Kind: webhook.ProblemProxyDown, Since: outage})
	}
	if s.keyFile != nil && s.hasLostKey(ctx) {
		inBoth(store.Condition{Kind: webhook.ProblemMasterKeyLost, Detail: s.keyFile.path, IsFinal: true})
	}
	if s.checkUsed(ctx) != nil {
		inBoth(store.Condition{Kind: webhook.ProblemDatabaseUnused, IsFinal: true})
	}
	if s.front != nil {
		for _, condition := range s.front.conditions(s.config.now()) {
			inBoth(condition)
		}
	}
	if s.outbox == nil {
		return found
	}
	depths, err := s.outbox.Depths(ctx)
	if err != nil || s.outbox.Failing() {
		inBoth(store.Condition{Kind: webhook.ProblemOutboxDown})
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
