package cli

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// tailLength is how many earlier events a tail begins with.
const tailLength = 10

type eventsTailCommand struct {
	Since moment `placeholder:"TIME" help:"Begin then, not with the last 10: 2d, 2026-01-31 or an RFC 3339 time."`
}

// Run follows the feed, whose cursor misses nothing even if the server is away for a while.
func (c *eventsTailCommand) Run(ctx context.Context, s *session) error {
	path, err := s.ownPath("feed")
	if err != nil {
		return err
	}
	position, err := c.start(ctx, s)
	if err != nil {
		return err
	}
	for away := false; ; {
		feed, err := get[webhook.Feed](ctx, s, path, position)
		refusal, _ := errors.AsType[*client.Error](err)
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // an interrupt is how a tail ends
		case statusOf(err) == http.StatusGone && refusal.Next != "":
			s.remark("Retention has removed some events from here on; going on with those that are left.")
			position = query{"after": refusal.Next}
		case temporary(err):
			if !away {
				s.remark("Waiting for the server: %v", err)
			}
		case err != nil:
			return err
		default:
			if err := s.showBodies(feed.Data); err != nil {
				return err
			}
			position = query{"after": feed.Next}
		}
		if away = temporary(err); !feed.More {
			pause(ctx)
		}
	}
}

func (c *eventsTailCommand) start(ctx context.Context, s *session) (query, error) {
	if !c.Since.IsZero() {
		return query{"since": c.Since.String()}, nil
	}
	last, err := list[webhook.Event](ctx, s, s.listPath("events"), nil, pagingFlags{Limit: tailLength})
	if err != nil || last.Next == "" {
		return nil, err
	}
	return query{"since": last.Data[len(last.Data)-1].AcceptedAt.String()}, nil
}

func (s *session) showBodies(bodies []json.RawMessage) error {
	for _, body := range bodies {
		var head webhook.Head
		if err := json.Unmarshal(body, &head); err != nil {
			return err
		}
		line := strings.Join([]string{head.Timestamp.String(), head.ID, head.Type, resourceOf(head), onlyIf(head.Erased, "(erased)")}, "  ")
		if err := s.say(body, "%s", strings.TrimSpace(line)); err != nil {
			return err
		}
	}
	return nil
}
