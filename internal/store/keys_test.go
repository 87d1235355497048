package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/vault"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const taxID = "CPF-123.456.789-09"

// personal is event with a payer's tax id as its data.
func personal(id string) webhook.Publication {
	p := event(id)
	p.Data = json.RawMessage(`{"payer": "` + taxID + `"}`)
	return p
}

func (f *fixture) publishPersonal(ids ...string) []Claim {
	f.t.Helper()
	var events []webhook.Publication
	for _, id := range ids {
		events = append(events, personal(id))
	}
	s := f.submission(events...)
	claims := f.commit(Round{Submissions: []*Submission{s}})
	f.must(s.Err)
	return claims
}

// echo is answer for a receiver that quotes what it got.
func (f *fixture) echo(status int, claims ...Claim) {
	f.t.Helper()
	var round Round
	for _, claim := range claims {
		answer := webhook.Answer{StatusCode: status, Response: string(claim.Body), Location: "/payers/" + taxID}
		round.Results = append(round.Results, Result{Claim: claim, Started: claim.NotBefore, Answer: answer})
	}
	f.commit(round)
}

// tablesWithTaxID names the tables that hold it, in a column of text or of bytes.
func (f *fixture) tablesWithTaxID() (names []string) {
	asBytes := strings.Trim(fmt.Sprintf("%d", []byte(taxID)), "[]")
	for name, rows := range f.dump() {
		if strings.Contains(rows, taxID) || strings.Contains(rows, asBytes) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// with opens the database again under other master keys.
func (f *fixture) with(keys ...vault.MasterKey) *fixture {
	other := *f
	other.keys = keys
	return other.peer()
}

func (f *fixture) encrypting() *fixture {
	other := *f
	other.encrypt = true
	return other.peer()
}

func (f *fixture) unlockError(keys ...vault.MasterKey) error {
	s := ok(Open(ctx, f.db, Options{}))(f)
	defer s.Close()
	_, err := s.Unlock(ctx, keys)
	return err
}

func TestEncryptedEventsAreNowhereInTheDatabaseAndStayReadableWithoutTheFlag(t *testing.T) {
	onBoth(t, func(plain *fixture) {
		f := plain.encrypting()
		f.addEndpoint("ep", webhook.EndpointSettings{})
		claims := f.publishPersonal("pay1:1", "e2")
		f.echo(200, claims[0])
		f.echo(302, claims[1])
		ok(f.PutState(ctx, shop, "payment", "pay3", webhook.StateChange{Data: personal("").Data}))(f)
		f.want(f.tablesWithTaxID(), "[]")

		f = plain
		attempt := f.delivery("e2").Attempts[0]
		f.want(attempt.Response+attempt.Location, string(claims[1].Body)+"/payers/"+taxID)
		f.want(ok(f.Feed(ctx, shop, webhook.FeedQuery{}))(f).Data, []json.RawMessage{claims[0].Body, claims[1].Body})
		f.want(ok(f.Events(ctx, shop, webhook.EventFilter{}))(f).Data[0].Data, personal("").Data)
		ok(f.Replay(ctx, act, "e2", webhook.Replay{}))(f)
		again := f.poll()
		f.want(again[0].Body, claims[1].Body)
		f.answer(200, again...)

		f.expire(2 * time.Hour) // which copies the state out of its event
		f.want(code(f.Event(ctx, shop, "pay1:1")), apperr.CodeNotFound)
		for _, id := range []string{"pay1", "pay3"} {
			f.want(ok(f.State(ctx, shop, "payment", id, nil))(f).Data, personal("").Data)
		}
		f.want(f.tablesWithTaxID(), "[]")
		f.publishPersonal("open")
		f.want(f.tablesWithTaxID(), "[events]")
	})
}

func TestDamagedEncryptedEventFailsAlone(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f = f.encrypting()
		f.addEndpoint("ep", webhook.EndpointSettings{Status: webhook.Paused})
		f.publishPersonal("moved", "whole")
		f.must(f.Write(ctx, LaneOfTenant(shop), func(t *Txn) error {
			t.Exec("UPDATE events SET body = (SELECT body FROM events WHERE id = 'whole') WHERE id = 'moved'")
			return nil
		}))
		f.setStatus(webhook.Active)
		claims := f.poll()
		f.want(fmt.Sprint(ids(claims), claims[0].Body == nil, claims[1].Body == nil), "[moved whole] true false")
		f.want(f.ReadEvent(ctx, &claims[0]) != nil, true)
	})
}

// sealAsSchema1 puts the endpoints' settings under the master key itself, until the next Unlock converts them.
func (f *fixture) sealAsSchema1() {
	f.must(f.Write(ctx, allLanes, func(t *Txn) error {
		var refs []int64
		f.must(t.Query(database.Collect(&refs), "SELECT ref FROM endpoints"))
		for _, ref := range refs {
			record := `{"url":"https://shop.example/old","secret":"` + signing.NewSecret() + `"}`
			t.Exec("UPDATE endpoints SET config = $2 WHERE ref = $1", ref,
				f.keys[0].Seal(fmt.Sprint("config ", ref), []byte(record)))
		}
		t.revise()
		t.AddJob(Job{Kind: "convert_endpoints"})
		return nil
	}))
}

func TestRekeyLeavesNothingUnderTheOldKey(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f = f.encrypting()
		for i := range StepSize + 1 {
			f.addEndpoint(fmt.Sprint("ep", i), webhook.EndpointSettings{})
		}
		f.addSource("psp", lookups())
		f.publishPersonal("before")
		f.sealAsSchema1()

		f.advance(time.Second)
		old, next := f.keys[0], f.newKey()
		node, command := f.with(next, old), f.with(next, old)
		f.want(ok(command.Rekey(ctx, act.Actor, func() error { return node.FollowKeys(ctx) }))(f), true)
		f.must(node.FollowKeys(ctx))
		node.publishPersonal("after")

		f.want(f.unlockError(old), vault.ErrWrongKey)
		restarted := f.with(next)
		f.want(len(ok(restarted.Endpoints(ctx, shop, webhook.EndpointFilter{Paging: webhook.Paging{Limit: 1000}}))(
			f).Data), StepSize+1)
		for _, id := range []string{"before", "after"} {
			f.want(ok(restarted.Event(ctx, shop, id))(f).Data, personal("").Data)
		}
		f.want(ok(restarted.SearchAudit(ctx, webhook.Live, webhook.AuditFilter{}))(f).Data[0].Action, "db.rekey")

		// The first node has the old master key and the old data key, as a thief with an old backup would.
		f.want(code(f.Source(ctx, shop, "psp")), apperr.CodeUnavailable)
		f.want(code(f.Endpoint(ctx, shop, "ep500")), apperr.CodeUnavailable)
		f.want(code(f.Event(ctx, shop, "after")), apperr.CodeUnavailable)
		f.want(apperr.CodeOf(f.FollowKeys(ctx)), apperr.CodeUnavailable)
		f.want(apperr.CodeOf(f.Ping(ctx)), apperr.CodeUnavailable)
	})
}

func TestNodeWithOnlyTheOldKeyGoesOnThroughARekey(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f = f.encrypting()
		f.addEndpoint("ep", webhook.EndpointSettings{})
		f.sealAsSchema1()
		next := f.newKey()
		f.want(ok(f.with(next, f.keys[0]).Rekey(ctx, act.Actor, func() error { return f.FollowKeys(ctx) }))(f), false)
		f.must(f.FollowKeys(ctx))
		f.must(f.Ping(ctx))
		f.answer(500, f.publishPersonal("e1")...)
		f.advance(time.Minute)
		f.want(ids(f.with(next).poll()), "[e1]")
	})
}

func TestInterruptedRekeyOpensWithBothKeysAndCanBeRunAgain(t *testing.T) {
	for _, used := range []bool{false, true} {
		t.Run(fmt.Sprint("data key in use: ", used), func(t *testing.T) {
			onBoth(t, func(f *fixture) {
				f.addEndpoint("ep", webhook.EndpointSettings{})
				f.sealAsSchema1()
				old, next := f.keys[0], f.newKey()
				command := f.with(next, old)
				_, err := command.Rekey(ctx, act.Actor, func() error {
					if used {
						ok(command.useDataKey(ctx, 2))(f)
					}
					return context.Canceled
				})
				f.want(errors.Is(err, context.Canceled), true)
				f.want(strings.Contains(f.unlockError(next).Error(), "unfinished"), true)
				f.want(f.unlockError(old) != nil, used)

				ok(f.with(next, old).Rekey(ctx, act.Actor, func() error { return nil }))(f)
				f.want(ok(f.with(next).Endpoint(ctx, shop, "ep"))(f).URL, "https://shop.example/old")
			})
		})
	}
}
