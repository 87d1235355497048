package server

import (
	"cmp"
	"context"
	"os"

	"github.com/chasqui-hooks/chasqui/internal/alert"
)

// prepareAlerts makes the chat and the heartbeat that have a URL. A node without either does no work for them.
func (s *Server) prepareAlerts(userAgent string) {
	config := s.config
	options := alert.Options{
		Store: s.Store, Caller: alert.NewCaller(config.Policy.Proxy, config.Roots, userAgent), Log: config.Log,
		Now: config.now,
	}
	if config.AlertURL != nil {
		host, _ := os.Hostname() // An alert without the name is better than none.
		s.chat = alert.NewChat(options, config.AlertURL, config.PublicURL, cmp.Or(host, "an unnamed host"))
	}
	if config.HeartbeatURL != nil {
		works := func(ctx context.Context) error {
			return cmp.Or(s.ready(ctx), s.node.CheckWorking(), s.checkUsed(ctx))
		}
		s.heartbeat = &alert.Heartbeat{Options: options, URL: config.HeartbeatURL, Works: works}
	}
}

// startAlerts comes after the listeners, so that a server which fails to start never seems alive to its monitor.
func (s *Server) startAlerts() {
	if s.chat != nil {
		s.onStop(alert.Repeat(s.chat.Every(), s.config.Log, s.chat.Look))
	}
	if s.heartbeat != nil {
		s.onStop(alert.Repeat(alert.HeartbeatEvery, s.config.Log, s.heartbeat.Beat))
	}
}

// RunAlerts looks for problems to tell and beats once, as the timers do. Tests call it when they have moved the clock.
func (s *Server) RunAlerts(ctx context.Context) {
	if s.chat != nil {
		s.chat.Look(ctx)
	}
	if s.heartbeat != nil {
		s.heartbeat.Beat(ctx)
	}
}
