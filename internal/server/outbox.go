package server

import (
	"github.com/chasqui-hooks/chasqui/internal/outbox"
	"github.com/chasqui-hooks/chasqui/internal/service"
)

// readOutbox starts reading the application's outbox, if there is one.
func (s *Server) readOutbox(operations *service.Service) error {
	if s.config.Outbox == "" {
		return nil
	}
	reader, err := outbox.Start(outbox.Options{
		URL: s.config.Outbox, MaxEvent: s.config.MaxBody, Check: operations.CheckEntries, Submit: s.node.Submit, Ready: s.ready, Log: s.config.Log,
	})
	if err != nil {
		return err
	}
	s.onStop(reader.Stop)
	s.metrics.WatchOutbox(reader)
	return nil
}
