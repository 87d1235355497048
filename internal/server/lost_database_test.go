package server_test

import (
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestADatabaseThatNobodySetsUpIsAProblemAndStopsTheHeartbeat(t *testing.T) {
	r := newChatRig(t)
	config := server.Config{
		Listen: "127.0.0.1:0", DB: migrated.SQLite(t), HeartbeatURL: r.parse(r.monitor.URL), Now: r.clock.now,
	}
	s, err := server.Start(t.Context(), config)
	servertest.Must(t, err)
	defer func() { servertest.Must(t, s.Stop()) }()
	r.monitor.Next()
	live := webhook.Tenant{Env: webhook.Live}
	look := func(isWell bool) {
		t.Helper()
		servertest.Must(t, s.RunChores(t.Context()))
		before := r.monitor.Unread()
		s.RunAlerts(t.Context())
		problems, err := s.Store.Problems(t.Context(), live)
		servertest.Must(t, err)
		isReported := len(problems) == 1 && problems[0].Kind == webhook.ProblemDatabaseUnused
		if hasBeaten := r.monitor.Unread() > before; hasBeaten != isWell || isReported == isWell {
			t.Fatalf("the heartbeat has come: %t; the problems are %v", hasBeaten, problems)
		}
	}
	r.clock.set(r.clock.now().Add(time.Hour))
	look(false)
	(&servertest.Node{Server: s, TB: t}).NewKey(live, webhook.ScopeFull)
	look(true)
}
