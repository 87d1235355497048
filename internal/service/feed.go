package service

import (
	"context"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// AnswerRoom is the memory that a request holds for its answer.
type AnswerRoom interface {
	Reserve(context.Context) error
	Release()
}

// Feed returns a page of a tenant's events, oldest first. While it waits for one it gives its room back, or a few
// requests that wait would keep all of their tenant's others from being answered.
func (c Caller) Feed(
	ctx context.Context, tenant string, query webhook.FeedQuery, room AnswerRoom,
) (webhook.Feed, error) {
	name, err := c.permit(Read, tenant)
	if err == nil {
		err = query.Validate()
	}
	if err != nil {
		return webhook.Feed{}, err
	}
	if query.Wait == 0 {
		return c.viewFeed(c.store.Feed(ctx, name, query))
	}
	place, crowded := c.store.JoinFeed(name, c.Owner(tenant), c.Key)
	if crowded == nil {
		defer place.Leave()
	}
	for deadline := time.After(query.Wait.Std()); ; {
		feed, err := c.viewFeed(c.store.Feed(ctx, name, query))
		if err != nil || len(feed.Data) > 0 || feed.More {
			return feed, err
		}
		if crowded != nil { // Only a request that would have to wait is refused.
			return feed, crowded
		}
		room.Release()
		if news, err := place.Await(ctx, feed.Next, deadline); !news {
			return feed, err
		}
		if err := room.Reserve(ctx); err != nil {
			return feed, err
		}
		query.After = feed.Next
	}
}
