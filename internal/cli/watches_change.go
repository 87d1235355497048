package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	// backfillsAtOnce is above requestsAtOnce because the server stores the backfills that wait in one commit.
	backfillsAtOnce = 32
	throttledTries  = 6
)

type watchesAddCommand struct {
	sourceArgument
	paymentArguments
	detailColumns
	Backfill  bool   `help:"For old payments: look them up after live ones, and send no event for the state that is first found."`
	Announce  bool   `help:"Send each payment under a new version even if it has not changed, as is needed after a restore."`
	Reference string `placeholder:"TEXT" help:"The merchant's order, for the payments that are named as arguments."`
	Account   string `placeholder:"ID" help:"The connected Stripe account, for each payment to which the file gives none."`
}

func (c *watchesAddCommand) Validate() error {
	if c.Reference != "" && c.File != "" {
		return errors.New("--reference would give a whole file one order; use --reference-column")
	}
	return nil
}

func (c *watchesAddCommand) atOnce() int {
	if c.Backfill && !c.Announce {
		return backfillsAtOnce
	}
	return requestsAtOnce
}

func (c *watchesAddCommand) Run(ctx context.Context, s *session) error {
	common := webhook.WatchRequest{
		Reference: c.Reference, Account: c.Account, Backfill: c.Backfill, Announce: c.Announce,
	}
	if err := common.Validate(); err != nil {
		return err
	}
	payments, err := c.read(ctx, s, c.detailColumns)
	if err != nil {
		return err
	}
	path, err := c.path(ctx, s)
	if err != nil {
		return err
	}
	added := make(results[webhook.Watch], len(payments))
	err = s.changeWatches(ctx, path, payments, c.atOnce(), "added", func(i int, watchPath string) (err error) {
		request := common
		request.Reference, request.Account =
			cmp.Or(payments[i].Reference, c.Reference), cmp.Or(payments[i].Account, c.Account)
		added[i], err = call[webhook.Watch](ctx, s, http.MethodPut, watchPath, request)
		return err
	})
	if err != nil {
		return err
	}
	all := count(len(payments), "payment")
	switch first := added[0]; {
	case first.Open || first.Status != nil:
		return s.say(added, "Watching %s%s. `chasqui watches list %s` has what the lookups find.", all,
			onlyIf(c.Backfill, ", with no event for the state that is first found"), c.Source)
	case c.Backfill:
		return fmt.Errorf(
			"nothing is looked up, since %s does not reconcile; give it a --reconcile-token with `chasqui sources update` first", c.Source)
	}
	return s.say(added, "Released the waiting events of %s. Nothing is looked up, since %s does not reconcile.",
		all, c.Source)
}

type watchesRemoveCommand struct {
	sourceArgument
	paymentArguments
}

func (c *watchesRemoveCommand) Run(ctx context.Context, s *session) error {
	payments, err := c.read(ctx, s, idsOnly)
	if err != nil {
		return err
	}
	path, err := c.path(ctx, s)
	if err != nil {
		return err
	}
	// The source is read first, so that a 404 below can only mean that a payment has no watch, and not that the
	// source's id is wrong.
	if _, err := get[webhook.Source](ctx, s, path, nil); err != nil {
		return err
	}
	absent := make([]bool, len(payments))
	err = s.changeWatches(ctx, path, payments, requestsAtOnce, "removed", func(i int, watchPath string) error {
		_, err := call[struct{}](ctx, s, http.MethodDelete, watchPath, nil)
		absent[i] = statusOf(err) == http.StatusNotFound
		return onlyIf(!absent[i], err)
	})
	if err != nil {
		return err
	}
	removed, unwatched := results[deletion]{}, []string{}
	for i, p := range payments {
		if absent[i] {
			unwatched = append(unwatched, p.id)
		} else {
			removed = append(removed, deletion{p.id})
		}
	}
	return errors.Join(s.say(removed, "Stopped watching %s.", count(len(removed), "payment")),
		onlyIf(len(unwatched) > 0,
			fmt.Errorf("%s had no watch: %s", count(len(unwatched), "payment"), someOf(unwatched))))
}

// changeWatches calls change with each payment's index and the path of its watch. Its error says how far it got.
func (s *session) changeWatches(
	ctx context.Context, sourcePath string, payments []namedPayment, atOnce int, verb string,
	change func(i int, watchPath string) error,
) error {
	var first sync.Once
	var stoppedAt string
	done, err := s.manyInParallel(ctx, atOnce, len(payments), verb, func(i int) error {
		path := sourcePath + "/watches/" + url.PathEscape(payments[i].id)
		err := change(i, path)
		// A long file can outrun the requests a second that a tenant's key may make.
		for try := 1; statusOf(err) == http.StatusTooManyRequests && try < throttledTries; try++ {
			waitFor(ctx, retryGap)
			err = change(i, path)
		}
		if err != nil {
			first.Do(func() { stoppedAt = " at " + payments[i].id })
		}
		return err
	})
	if err != nil {
		return errors.Join(err,
			fmt.Errorf("stopped%s, with %d of %d %s; it is safe to run the same command again", stoppedAt, done,
				len(payments), verb))
	}
	return nil
}
