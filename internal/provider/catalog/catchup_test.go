package catalog_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// follower catches up with a mock as the reconciler does, on a clock that the test moves.
type follower struct {
	*providertest.Mock
	t            *testing.T
	p            *catalog.Source
	now, created time.Time
	position     string
	keys         []string          // of arrivals, by first appearance
	marks        map[string]string // the last listed of each payment
	gaps         []string
}

// follow starts a provider whose clock is ahead of ours by skew, with one payment from an hour before the source.
func follow(t *testing.T, name string, options providertest.Options, skew time.Duration) *follower {
	t.Helper()
	f := &follower{t: t, now: epoch.Add(-time.Hour), created: epoch.Add(300 * time.Millisecond), marks: map[string]string{}}
	options.Now = func() time.Time { return f.now.Add(skew) }
	f.Mock = mocks[name](options)
	settings := f.Settings(unusedURL)
	settings.Reconcile.Every = webhook.MinEvery
	f.p = valid(t, settings, providertest.Secret)
	f.Create(1)
	f.now = f.created
	return f
}

func (f *follower) read() (webhook.CatchUpPage, error) {
	before := f.Requests()
	page, err := f.p.CatchUp(f.t.Context(), direct{f.Mock}, provider.Listing{Position: f.position, Created: f.created, Now: f.now})
	if made := f.Requests() - before; made != 1 {
		f.t.Fatalf("one step made %d requests", made)
	}
	return page, err
}

func (f *follower) store(page webhook.CatchUpPage) {
	for _, arrival := range page.Arrivals {
		if !slices.Contains(f.keys, arrival.Key) {
			f.keys = append(f.keys, arrival.Key)
		}
	}
	for _, listed := range page.Payments {
		f.marks[listed.PaymentID] = listed.Fingerprint
	}
	if page.Gap != "" {
		f.gaps = append(f.gaps, page.Gap)
	}
	f.position = page.Position
}

// run reads until the run is complete, and calls between after each page but the last.
func (f *follower) run(between func()) (pages int) {
	f.t.Helper()
	f.now = f.now.Add(2 * time.Second) // Stripe's newest events are left to their webhooks
	for pages = 1; pages < 2000; pages++ {
		page := must(f.read())
		if f.store(page); page.Complete {
			return pages
		}
		if between != nil {
			between()
		}
	}
	f.t.Fatalf("the run does not end; it is at %s", f.position)
	return 0
}

// wantSeen checks that catch-up has shown exactly these changes: Stripe's events under their webhooks'
// keys, or Mercado Pago's payments with the marks of a lookup.
func (f *follower) wantSeen(changes []providertest.Notification) {
	f.t.Helper()
	if f.Settings("").Provider == "stripe" {
		var want []string
		for _, n := range changes {
			want = append(want, deliver(f.p, n, f.now).Key)
		}
		if !slices.Equal(f.keys, want) {
			f.t.Fatalf("got the events %q, want %q", f.keys, want)
		}
		return
	}
	payments := map[string]bool{}
	for _, n := range changes {
		payments[n.PaymentID] = true
	}
	for id := range payments {
		if want := must(lookUp(f.p, direct{f.Mock}, id)).Fingerprint; f.marks[id] != want {
			f.t.Fatalf("payment %s was last seen as %q, but is %q", id, f.marks[id], want)
		}
	}
	if len(f.marks) != len(payments) {
		f.t.Fatalf("saw %d payments, want %d", len(f.marks), len(payments))
	}
}

func (f *follower) create(count int) (changes []providertest.Notification) {
	for range count {
		changes = append(changes, f.Create(1000))
	}
	return changes
}

func forEachList(t *testing.T, test func(t *testing.T, name string)) {
	for _, name := range []string{"stripe", "mercadopago"} {
		t.Run(name, func(t *testing.T) { test(t, name) })
	}
}

func TestCatchUpPagesThroughOneTimestamp(t *testing.T) {
	forEachList(t, func(t *testing.T, name string) {
		for _, count := range []int{0, 1, 99, 100, 101, 200, 350} {
			f := follow(t, name, providertest.Options{}, 0)
			changes := f.create(count)
			if pages := f.run(nil); pages > 2*count/100+3 {
				t.Errorf("%d pages for %d entries", pages, count)
			}
			f.wantSeen(changes)
		}
	})
}

func TestCatchUpOverlapsLittleBetweenSweeps(t *testing.T) {
	forEachList(t, func(t *testing.T, name string) {
		f := follow(t, name, providertest.Options{}, 0)
		f.create(300)
		f.now = f.now.Add(20 * time.Second)
		f.run(nil)
		f.now = f.now.Add(time.Second)
		if page := must(f.read()); !page.Complete || len(page.Arrivals)+len(page.Payments) > 0 {
			t.Errorf("a quiet run read old entries again: %s", page.Position)
		}
	})
}

func TestSearchLosesNothingWhenOffsetsShift(t *testing.T) {
	f := follow(t, "mercadopago", providertest.Options{PageSize: 7}, 0)
	changes := f.create(100)
	f.now = f.now.Add(time.Hour) // so that no overlap can make up for a skipped payment
	next := 0
	f.run(func() {
		for ; next%5 != 4 && next < 40; next++ {
			f.Move(changes[next].PaymentID, providertest.Paid)
		}
		next++
	})
	f.run(nil)
	f.wantSeen(changes)
}

func TestCatchUpEndsBesideABusyProvider(t *testing.T) {
	forEachList(t, func(t *testing.T, name string) {
		f := follow(t, name, providertest.Options{PageSize: 5}, 0)
		changes := f.create(20)
		f.run(func() {
			f.now = f.now.Add(300 * time.Millisecond)
			changes = append(changes, f.create(8)...)
		})
		f.run(nil)
		f.wantSeen(changes)
	})
}

func TestCatchUpReportsAGapOnce(t *testing.T) {
	for name, outage := range map[string]time.Duration{"stripe": 31 * webhook.Day, "mercadopago": 400 * webhook.Day} {
		f := follow(t, name, providertest.Options{PageSize: 3}, 0)
		f.create(10)
		f.position = must(f.read()).Position // in the middle of a run, with a cursor that will expire
		f.now = f.now.Add(outage - 29*webhook.Day)
		changes := f.create(10)
		f.now = f.now.Add(29 * webhook.Day)
		for range 2 {
			f.run(func() { f.now = f.now.Add(time.Second) })
		}
		if f.wantSeen(changes); len(f.gaps) != 1 {
			t.Errorf("%s: gaps %q", name, f.gaps)
		}
	}
}

func TestCatchUpStartsAgainFromAForeignPosition(t *testing.T) {
	for _, position := range []string{"junk", `{"provider":"chasqui","cursor":"c"}`} {
		f := follow(t, "stripe", providertest.Options{}, 0)
		changes := f.create(2)
		f.position = position
		f.run(nil)
		f.wantSeen(changes)
	}
}

// Payments change between pages, the API fails, pages are lost in crashes, lists lag and clocks differ.
func TestCatchUpMissesNothing(t *testing.T) {
	forEachList(t, func(t *testing.T, name string) {
		for seed := range uint64(40) {
			t.Run(fmt.Sprint(seed), func(t *testing.T) { catchUpInChaos(t, name, rand.New(rand.NewPCG(seed, 0))) })
		}
	})
}

func catchUpInChaos(t *testing.T, name string, random *rand.Rand) {
	pick := func(choices ...time.Duration) time.Duration { return choices[random.IntN(len(choices))] }
	options := providertest.Options{PageSize: 1 + random.IntN(12), ListDelay: pick(0, 3*time.Second, 4*time.Minute)}
	f := follow(t, name, options, pick(0, 2*time.Second, -2*time.Second, 4*time.Minute, -4*time.Minute))
	f.SetFaults(func(*http.Request) providertest.Fault {
		return []providertest.Fault{providertest.HalfPage, providertest.ServerError, providertest.HTML, 15: providertest.Healthy}[random.IntN(16)]
	})
	var changes []providertest.Notification
	var paid []string
	for range 100 {
		for range random.IntN(3) * random.IntN(3) {
			if len(paid) > 0 && random.IntN(2) == 0 {
				changes = append(changes, f.Refund(paid[random.IntN(len(paid))], 1))
				continue
			}
			created := f.Create(1000)
			changes, paid = append(changes, created, f.Move(created.PaymentID, providertest.Paid)), append(paid, created.PaymentID)
		}
		f.now = f.now.Add(pick(0, 0, 0, time.Millisecond, 400*time.Millisecond, 20*time.Second, 7*time.Minute))
		if page, err := f.read(); err == nil && random.IntN(8) > 0 {
			f.store(page)
		}
	}
	f.SetFaults(nil)
	for range 2 {
		f.run(nil)
		f.now = f.now.Add(5 * time.Minute)
	}
	f.run(nil)
	if f.wantSeen(changes); len(f.gaps) > 0 {
		t.Errorf("gaps %q", f.gaps)
	}
}
