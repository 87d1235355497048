package alert

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/url"
	"sync"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/bug"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	// A look costs a query for each endpoint with a backlog, so looks are as far apart as --failing-after allows.
	shortestLookGap, longestLookGap = 250 * time.Millisecond, time.Minute
	// sendLease is how long the other nodes leave a message to the one that has claimed it. If that node dies, they
	// send it afterwards.
	sendLease = 2 * time.Minute
	// longestPause bounds what a Retry-After can ask for.
	longestPause = time.Hour
)

// Options are what a Chat and a Heartbeat need.
type Options struct {
	Store  *store.Store
	Caller Caller
	Log    *slog.Logger
	// Now is the node's own clock, for the times when the database's cannot be read.
	Now func() time.Time
}

// Chat posts the problems of the live environment to a chat.
type Chat struct {
	Options
	url                *url.URL
	installation, node string // how messages name their sender
	rule               rule

	mu sync.Mutex
	// own is the memory of the messages that this node sends by itself, when the shared one is out of reach.
	own          memory
	troubleSince time.Time
	// unsaved is the outcome of a send that the database has not taken yet. Dropping it would repeat the message.
	unsaved *store.AlertMemory
	// After a failed send this node pauses alone, so that another which can reach the chat gets its turn.
	pause   time.Duration
	retryAt time.Time
}

// NewChat returns the chat at a URL. Messages name the public URL or, if that is "", the host.
func NewChat(options Options, address *url.URL, publicURL, host string) *Chat {
	c := &Chat{Options: options, url: address, rule: rule{settle: min(options.Store.FailingAfter(), gap)}}
	c.node = "Chasqui on " + defuse(host)
	c.installation = c.node
	if publicURL != "" {
		// Something follows the URL, or a chat would take the colon after it for a part of the link.
		c.installation, c.node = "Chasqui at "+publicURL+" (live)", "Chasqui at "+publicURL+" on "+defuse(host)
	}
	return c
}

// Every is how often Look is to be called.
func (c *Chat) Every() time.Duration {
	return min(max(c.Store.FailingAfter()/4, shortestLookGap), longestLookGap)
}

// SendTest posts a message that changes nothing about the others. A nil Chat is that of a node without one.
func (c *Chat) SendTest(ctx context.Context) error {
	if c == nil {
		return apperr.Errorf(apperr.CodeNotFound, "this node has no chat to alert; start it with --alert-url")
	}
	if err := c.post(ctx, c.node+": this is a test. Problems of live will be told here."); err != nil {
		return apperr.Errorf(apperr.CodeConflict, "the test alert was not delivered to --alert-url: %s", err)
	}
	c.recordDelivery(ctx)
	return nil
}

// recordDelivery only logs an error, since the message has arrived all the same.
func (c *Chat) recordDelivery(ctx context.Context) {
	if err := c.Store.Reach(ctx, store.AlertDelivered); err != nil {
		c.Log.Warn("cannot record that an alert was delivered", "error", err)
	}
}

// Look looks for problems, and sends what is due.
func (c *Chat) Look(ctx context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	standing, kind, detail := 0, webhook.ProblemCannotStore, "the log has the cause"
	err := c.Store.Ping(ctx)
	if refusal, ok := errors.AsType[*apperr.Error](err); ok {
		detail = refusal.Detail()
	} else if err == nil {
		kind, detail = webhook.ProblemChoreFailing, "read the problems, or to store which have been told"
		standing, err = c.tellShared(ctx)
	}
	if ctx.Err() != nil { // The server is stopping, which is no trouble with the database.
		return
	}
	now := c.Now()
	var trouble []webhook.OpenProblem
	if err == nil {
		c.troubleSince = time.Time{}
	} else if c.troubleSince.IsZero() {
		c.troubleSince = now
		c.Log.Error("cannot look for problems to alert about; trying again", "error", err)
	}
	// One failed look is no news, since a failover would then wake someone. It does put off an all-clear.
	if err != nil && (now.Sub(c.troubleSince) >= c.Every()/2 || len(c.own.Problems) > 0) {
		trouble = append(trouble, webhook.NewProblem(kind, "", "", "", webhook.Time(c.troubleSince), detail))
	}
	c.own = c.rule.observe(c.own, trouble, now)
	if n := c.rule.decide(c.own, trouble, now); c.isDue(n) && c.send(ctx, ownText(c.node, n, standing)) == nil {
		c.own = c.own.told(n, now)
	}
}

func (c *Chat) isDue(n news) bool { return n.occasion != nothingToSay && !isPaused(c.retryAt, c.Now()) }

// tellShared sends what no node has sent yet, and returns how many problems are open. A message is claimed before it
// is sent and marked as told afterwards, so a crash between the two can repeat it and cannot lose it.
func (c *Chat) tellShared(ctx context.Context) (standing int, err error) {
	if err := c.saveOutcome(ctx); err != nil {
		return 0, err
	}
	// The memory is read before the problems. If another node stores a later look meanwhile, this one is refused.
	stored, now, err := c.Store.AlertMemory(ctx)
	if err != nil {
		return 0, err
	}
	open, err := c.Store.Problems(ctx, webhook.Tenant{Env: webhook.Live})
	if err != nil {
		return 0, err
	}
	before := decode(stored.JSON)
	if isPaused(before.NotBefore, now) {
		return len(open), nil
	}
	seen := c.rule.observe(before, open, now)
	n := c.rule.decide(seen, open, now)
	isDue := c.isDue(n)
	if isDue {
		seen.NotBefore = now.Add(sendLease)
	}
	if stored.JSON = seen.encode(); bytes.Equal(stored.JSON, before.encode()) {
		return len(open), nil
	}
	// From here on a stop waits, or it would leave a claim behind, or a message that is sent and not marked.
	ctx = context.WithoutCancel(ctx)
	if saved, err := c.Store.SwapAlertMemory(ctx, stored); err != nil || !saved || !isDue {
		return len(open), err
	}
	if err := c.send(ctx, sharedText(c.installation, n)); err != nil {
		seen.NotBefore = now.Add(askedPause(err, c.Now()))
	} else {
		seen = seen.told(n, now)
		defer c.recordDelivery(ctx) // It comes after the outcome, whose loss would repeat the message.
	}
	c.unsaved = &store.AlertMemory{Revision: stored.Revision + 1, JSON: seen.encode()}
	return len(open), c.saveOutcome(ctx)
}

func (c *Chat) saveOutcome(ctx context.Context) (err error) {
	if c.unsaved != nil {
		if _, err = c.Store.SwapAlertMemory(ctx, *c.unsaved); err == nil {
			c.unsaved = nil
		}
	}
	return err
}

// decode starts afresh if the memory is missing or damaged. That repeats a message, while an error would end them all.
func decode(stored []byte) (m memory) {
	if json.Unmarshal(stored, &m) != nil {
		return memory{}
	}
	return m
}

func (m memory) encode() []byte {
	encoded, _ := json.Marshal(m) // It has no value that JSON cannot hold.
	return encoded
}

// send posts a message, and sets when to try again if that fails.
func (c *Chat) send(ctx context.Context, text string) error {
	err := c.post(ctx, text)
	if err == nil {
		c.pause = 0
		return nil
	}
	c.pause = min(cmp.Or(2*c.pause, c.Every()/2), gap)
	wait := max(c.pause, askedPause(err, c.Now()))
	c.retryAt = c.Now().Add(wait)
	c.Log.Error("an alert was not delivered to --alert-url; trying again", "error", err, "after", wait.String())
	return err
}

func (c *Chat) post(ctx context.Context, text string) error {
	body, err := json.Marshal(struct {
		Text string `json:"text"`
	}{text})
	if err != nil {
		return err
	}
	return c.Caller.call(ctx, request{url: c.url, body: body})
}

// Repeat calls work at once and then on a timer, until stop is called. That waits for a call that is under way.
// Alerts and heartbeats are no chores of the node, since they must go on when those are stuck.
func Repeat(every time.Duration, log *slog.Logger, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		ticker := time.NewTicker(every)
		defer ticker.Stop()
		for ctx.Err() == nil {
			if err := bug.Try(func() { work(ctx) }); err != nil {
				log.Error("an alert or a heartbeat failed with an internal error", "error", err)
			}
			select {
			case <-ctx.Done():
			case <-ticker.C:
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}
