package service

import (
	"context"

	"github.com/chasqui-hooks/chasqui/internal/alert"
)

// SetChat names the chat that the node alerts, which is nil if it has none. It comes before the first request.
func (s *Service) SetChat(chat *alert.Chat) { s.chat = chat }

// SendTestAlert posts a test message to this node's chat.
func (c Caller) SendTestAlert(ctx context.Context) error {
	if err := c.check(Administer, AllTenants); err != nil {
		return err
	}
	return c.service.chat.SendTest(ctx)
}
