package store

import (
	"os"
	"regexp"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestUpgradeMarksTheDisabledEndpoints(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoints(StepSize, webhook.EndpointSettings{})
		f.addEndpoint("off", webhook.EndpointSettings{Status: webhook.Disabled})
		f.addEndpoint("paused", webhook.EndpointSettings{Status: webhook.Paused})
		disabled := func() int {
			return len(ok(f.Endpoints(ctx, shop, webhook.EndpointFilter{Disabled: true}))(f).Data)
		}

		migration := ok(os.ReadFile("../database/schema/migrations/0011_problems.sql"))(f)
		f.tamper("UPDATE endpoints SET disabled = 0")
		columns := `(ref, kind, subject, next_row, end_row, from_time, to_time, remaining, shift, name, owner,
			leased_until, by_tenant)`
		f.tamper("INSERT INTO jobs " + columns +
			string(regexp.MustCompile(`INSERT INTO jobs([^;]+)`).FindSubmatch(migration)[1]))
		f.want(disabled(), 0)
		f.peer()
		f.want(disabled(), 1)
		f.want(f.count("endpoints WHERE id = 'off' AND disabled = 1"), 1)
	})
}

func TestNodesThatStartTogetherFinishAConversionThatWasCutShort(t *testing.T) {
	onBoth(t, func(f *fixture) {
		const endpoints = StepSize + 1
		f.addEndpoints(endpoints, webhook.EndpointSettings{})
		f.sealAsSchema1()
		f.must(f.Write(ctx, LaneOf(0), func(t *Txn) error {
			return takeJobStep(t, ok(findJob(t, "kind = 'convert_endpoints'"))(f), sealUnderDataKey("endpoints"), 0)
		}))
		f.want(ok(f.HasOldData(ctx))(f), true)

		var nodes errgroup.Group
		for range 3 {
			s := ok(Open(ctx, f.db, Options{Now: f.now}))(f)
			defer s.Close()
			nodes.Go(func() error {
				if _, err := s.Unlock(ctx, f.keys); err != nil {
					return err
				}
				return s.Read(ctx, func(r *Reader) error {
					whole := 0
					err := r.Query(r.scanEndpoints(func(e *Endpoint) { whole += oneIf(e.Damage == nil) }),
						selectEndpoints+"1 = 1")
					if whole != endpoints {
						f.t.Errorf("a node has started with %d of %d endpoints readable", whole, endpoints)
					}
					return err
				})
			})
		}
		f.must(nodes.Wait())
		f.want(ok(f.HasOldData(ctx))(f), false)
	})
}

func TestUpgradeHashesFingerprintsAndGetsPastADamagedAnswer(t *testing.T) {
	onBoth(t, func(f *fixture) {
		source := f.addSource("psp", lookups())
		for _, id := range []string{"pay1", "pay2"} {
			ok(f.PutWatch(ctx, shop, "psp", id, webhook.WatchRequest{}))(f)
			f.ask(source, found(f.ask(source)[0], "pending"))
			f.advance(time.Second)
		}
		const text = `"pending",25`
		f.tamper("UPDATE payments SET fingerprint = $1, state = '' WHERE id = 'pay1'", text)
		f.tamper("UPDATE payments SET fingerprint = 'hashed' WHERE id = 'pay2'")
		f.tamper("UPDATE events SET body = $1 WHERE resource_id = 'pay1'", []byte("{"))
		f.must(f.Write(ctx, operatorLane, func(t *Txn) error {
			t.AddJob(Job{Kind: "shape_payments", Subject: source.TenantRef})
			t.AddJob(Job{Kind: "hash_fingerprints"})
			return nil
		}))
		f.peer()
		f.want(f.count("payments WHERE state = 'unknown' AND fingerprint = '"+payment.HashFingerprint(text)+"'"), 1)
		f.want(f.count("payments WHERE fingerprint = 'hashed'"), 1)
	})
}
