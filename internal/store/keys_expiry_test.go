package store

import (
	"errors"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/fair"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var liveOperator = Action{Tenant: webhook.Tenant{Env: webhook.Live}}

func (f *fixture) keyFor(life time.Duration) webhook.Key {
	return ok(f.CreateKey(ctx, liveOperator, webhook.NewKey{ExpiresIn: new(webhook.Duration(life))}))(f)
}

func (f *fixture) publishWith(key webhook.Key, id string) error {
	s := f.submission(event(id))
	s.KeyID = key.ID
	f.commit(Round{Submissions: []*Submission{s}})
	return s.Err
}

func isExpired[T any](_ T, err error) bool { return errors.Is(err, webhook.ErrKeyExpired) }

func TestExpiredKeyFailsEverywhereAtOnce(t *testing.T) {
	onBoth(t, func(f *fixture) {
		key, other := f.keyFor(time.Hour), f.peer()
		session := ok(f.CreateSession(ctx, key, webhook.Day))(f)
		link, linkEnd, err := f.CreateLink(ctx, liveOperator, key, webhook.Day)
		f.must(err)
		f.want(linkEnd, *key.ExpiresAt)
		wait := ok(f.JoinFeed(shop, fair.Owner{}, key))(f)
		defer wait.Leave()
		f.advance(time.Hour - time.Millisecond)
		f.must(other.publishWith(key, "a"))
		f.must(other.publishWith(key, "b")) // The lane has cached it.
		ok(f.Session(ctx, session))(f)
		cursor := ok(f.Feed(ctx, shop, webhook.FeedQuery{}))(f).Next
		f.want(ok(wait.Await(ctx, cursor, time.After(0)))(f), false)
		f.must(f.lookAtFeeds(ctx, []*FeedWait{wait}))
		f.want(len(wait.woken), 0)

		f.advance(time.Millisecond)
		f.must(f.lookAtFeeds(ctx, []*FeedWait{wait}))
		f.want(len(wait.woken), 1)
		_, _, redeemed := f.RedeemLink(ctx, link, "browser", time.Hour)
		f.want([]bool{
			isExpired(0, other.publishWith(key, "c")), isExpired(f.Authenticate(ctx, key.Token)),
			isExpired(f.Session(ctx, session)), isExpired(f.Link(ctx, link)), isExpired(0, redeemed),
			isExpired(wait.Await(ctx, cursor, nil)),
		}, "[true true true true true true]")
	})
}

func TestLastUseOfAKeyIsWrittenOnceAMinute(t *testing.T) {
	onBoth(t, func(f *fixture) {
		key, began := f.keyFor(webhook.Day), f.now()
		lastUse := func() *webhook.Time {
			f.must(f.SaveKeyUses(ctx))
			return ok(f.Keys(ctx, liveOperator.Tenant, webhook.Paging{}))(f).Data[0].LastUsedAt
		}
		f.want(lastUse() == nil, true)
		f.must(f.publishWith(key, "a"))
		f.want(lastUse().Std().Sub(began), "0s")
		f.advance(keyUseLag / 2)
		f.must(f.publishWith(key, "b"))
		ok(f.Authenticate(ctx, key.Token))(f)
		f.want(len(f.keyUses.unsaved), 0)
		f.advance(keyUseLag / 2)
		ok(f.Authenticate(ctx, key.Token))(f)
		f.want(lastUse().Std().Sub(began), keyUseLag)
	})
}

func TestKeyInUseIsAProblemAroundItsExpiry(t *testing.T) {
	onBoth(t, func(f *fixture) {
		key := f.keyFor(90 * webhook.Day)
		f.keyFor(90 * webhook.Day) // Nothing uses this one.
		kindsAfterUse := func(wait time.Duration) (kinds []webhook.ProblemKind) {
			f.advance(wait)
			_, _ = f.Authenticate(ctx, key.Token) // It is refused at the end.
			f.must(f.SaveKeyUses(ctx))
			f.want(len(ok(f.Problems(ctx, webhook.Tenant{Env: webhook.Test}))(f)), 0)
			for _, p := range ok(f.Problems(ctx, liveOperator.Tenant))(f) {
				kinds = append(kinds, p.Kind)
			}
			return kinds
		}
		ok(f.Authenticate(ctx, f.keyFor(time.Hour).Token))(f) // It has most of its life ahead.
		f.want(kindsAfterUse(0), "[]")
		f.want(kindsAfterUse(75*webhook.Day), "[]")
		f.want(kindsAfterUse(webhook.Day), "[key_expiring]")
		f.want(kindsAfterUse(14*webhook.Day), "[key_expired]")
		f.must(f.RevokeKey(ctx, Action{}, key.ID))
		f.want(kindsAfterUse(0), "[]")
	})
}
