package cli

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	// tailLength is how many earlier events a tail begins with.
	tailLength = 10
	// followWait is how long a request waits for news. It is below the 30 seconds at which many proxies give up.
	followWait = 25 * time.Second
	// shortestPage is small enough that reading a page again, once it is older than pageFreshness, wastes little.
	shortestPage  = 100
	pageFreshness = 250 * time.Millisecond
)

type eventsTailCommand struct {
	Since moment `xor:"start" placeholder:"TIME" help:"Begin then, not with the last 10 or, with --forward, the next one: 2d, 2026-01-31 or an RFC 3339 time."`
	After string `xor:"start" placeholder:"CURSOR" help:"Go on where an earlier --forward ended."`
	forwardFlags
	Tries uint `placeholder:"N" help:"With --forward: pass over an event that the handler has refused N times. By default it is sent until it is taken, and later ones wait."`
}

func (c *eventsTailCommand) Run(ctx context.Context, s *session) error {
	if c.Tries > 0 && c.Forward == "" {
		return apperr.Invalid("tries", "applies only with --forward")
	}
	path, err := s.shopPath(ctx, "feed")
	if err != nil {
		return err
	}
	handler, err := c.newForwarder(ctx, s)
	if err != nil {
		return err
	}
	// It is no error, since a tenant comes into being with its first event.
	if statusOf(s.checkTenantExists(ctx)) == http.StatusNotFound {
		s.remark("There is no tenant %s in the key's environment yet. Waiting for its first event.", s.tenant)
	}
	feed := &follower{session: s, path: path, after: c.After, since: c.Since.parameter()}
	hasStart := feed.after != "" || feed.since != ""
	if handler != nil {
		defer handler.Close()
		if s.OwnsProcess {
			// One request is open at a time, so a second thread would only have to be woken for each answer.
			runtime.GOMAXPROCS(1)
			server.PaceCollector()
		}
		return (&relay{feed: feed, handler: handler, tries: c.Tries, wait: waitFor}).run(ctx, hasStart)
	}
	if !hasStart {
		if err := feed.startBeforeEnd(ctx, tailLength); err != nil {
			return err
		}
	}
	return feed.follow(ctx, func(body json.RawMessage, _ string) error {
		var head webhook.Head
		if err := json.Unmarshal(body, &head); err != nil {
			return err
		}
		return s.say(body, "%s", headline(head))
	})
}

func headline(head webhook.Head) string {
	return strings.TrimSpace(
		strings.Join([]string{
			head.Timestamp.String(), head.ID, head.Type, resourceOf(head), onlyIf(head.Erased, "(erased)"),
		}, "  "))
}

// A follower reads a tenant's feed, whose cursor misses nothing even if the server is away for a while.
type follower struct {
	*session
	path string
	// after is the cursor just past the last event that has been dealt with. While it is empty, reading begins at the
	// time since.
	after, since string
	taken        int // events of the last page that were dealt with
}

// pageSize follows the taker's speed. A fast one then costs few requests, and a slow one leaves little of each page.
func (f *follower) pageSize() int { return min(max(2*f.taken, shortestPage), webhook.MaxLimit) }

// read returns the page at the follower's position, and waits for the server as long as that takes. It skips events
// only if they can never be read, because retention has removed them or they are damaged, and then prints a remark.
// Once ctx has ended it returns ctx's error.
func (f *follower) read(ctx context.Context, wait time.Duration) (webhook.Feed, error) {
	for away, patience := false, wait.String(); ; {
		feed, err := get[webhook.Feed](ctx, f.session, f.path, query{
			"after": f.after, "since": onlyIf(f.after == "", f.since), "limit": strconv.Itoa(f.pageSize()),
			"cursors": "true", "wait": patience,
		})
		refusal, refused := errors.AsType[*client.Error](err)
		switch {
		case ctx.Err() != nil:
			return feed, ctx.Err()
		case refused && refusal.Next != "" && refusal.Status == http.StatusGone:
			f.remark("Retention has removed some events from here on; going on with those that are left.")
			f.after = refusal.Next
		case refused && refusal.Next != "":
			f.remark("Going past an event: %s", refusal.Detail)
			f.after = refusal.Next
		case temporary(err):
			if !away {
				f.remark("Waiting for the server: %v", err)
			}
			// Without a wait the server's return is told at once. But a server that has no place for another wait would
			// then seem to come and go several times a second.
			away, patience = true, onlyIf(statusOf(err) == http.StatusTooManyRequests, wait.String())
			pause(ctx)
		default:
			if away && err == nil {
				f.remark("The server is back.")
			}
			return feed, err
		}
	}
}

// follow hands each event to take, with the cursor just past it. It moves on only once take has succeeded, so a failure
// skips no event. It runs until it is interrupted, which is not an error.
func (f *follower) follow(ctx context.Context, take func(body json.RawMessage, next string) error) error {
	for {
		asked := time.Now()
		feed, err := f.read(ctx, followWait)
		if err == nil {
			err = f.handOver(feed, take)
		}
		if err != nil {
			return onlyIf(ctx.Err() == nil, err)
		}
		if len(feed.Data) == 0 && !feed.More { // A node that drains answers at once, and must not be asked without pause.
			waitFor(ctx, pollGap-time.Since(asked))
		}
	}
}

// handOver leaves the rest of a page once it is no longer fresh, so that it is read again. An event that is retracted
// or erased while a slow handler has an earlier one would otherwise still go out as it was.
func (f *follower) handOver(feed webhook.Feed, take func(body json.RawMessage, next string) error) error {
	if len(feed.Cursors) != len(feed.Data) {
		return errors.New("the answer is not Chasqui's; check the URL")
	}
	received := time.Now()
	for i, body := range feed.Data {
		if err := take(body, feed.Cursors[i]); err != nil {
			return err
		}
		if f.after, f.taken = feed.Cursors[i], i+1; time.Since(received) > pageFreshness {
			return nil
		}
	}
	f.after = feed.Next
	return nil
}

// startBeforeEnd sets the position so that about the last so many events are read. It goes by the server's times of
// those events, since this machine's clock may differ.
func (f *follower) startBeforeEnd(ctx context.Context, events uint) error {
	last, err := list[webhook.Event](ctx, f.session, f.listPath("events"), nil, pagingFlags{Limit: events})
	if err == nil && last.Next != "" {
		f.since = last.Data[len(last.Data)-1].AcceptedAt.String()
	}
	return err
}

// skipToEnd sets the position just past the newest event.
func (f *follower) skipToEnd(ctx context.Context) error {
	if err := f.startBeforeEnd(ctx, 1); err != nil {
		return err
	}
	for {
		feed, err := f.read(ctx, 0)
		if err != nil {
			return err
		}
		if f.after = feed.Next; !feed.More {
			return nil
		}
	}
}

// resumeFlag is the flag that makes another run begin at the follower's position.
func (f *follower) resumeFlag() string {
	if f.after == "" {
		return "--since " + f.since
	}
	return "--after " + f.after
}
