package simulation

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// listKind is what a provider offers for catching up.
type listKind int

const (
	noList listKind = iota
	listOfEvents
	listOfChanges
)

// providerKind is how a provider behaves. The simulation stands in for the provider's package too, so no HTTP is
// spoken.
type providerKind struct {
	name string
	list listKind
	// sessions are second ids, which applications watch and some webhooks name. orders are ids in webhooks that only
	// lead to a payment.
	sessions, orders bool
	// versions means that it numbers a payment's changes, and has replicas that lag.
	versions bool
}

var providerKinds = []providerKind{
	{name: "stripe", list: listOfEvents, sessions: true},
	{name: "mercadopago", list: listOfChanges, orders: true},
	{name: "chasqui", list: listOfEvents, versions: true},
	{name: "standard", list: noList},
}

// mood is how a provider's API behaves for a while.
type mood int

const (
	answering mood = iota
	unreliable
	failing
)

// provider is a payment provider, with the source and the shop that it serves.
type provider struct {
	w      *world
	kind   providerKind
	tenant *tenant
	shop   *endpoint
	id     string // of its source

	dropped    float64 // the share of webhooks that are never sent
	mood       mood
	failsOneIn int // requests, while it is unreliable
	payments   []*sale
	byID       map[string]*sale
	changes    []change
	hinted     []*sale // those that may be owed a lookup
	listFrom   int     // the first change since the source was created

	rate        float64
	changedAt   time.Time // when an operator last did something to the source
	lastAt      time.Time // of the last request
	askedToWait span
}

func (w *world) addProvider(t *tenant, kind providerKind) {
	p := &provider{
		w: w, kind: kind, tenant: t, id: w.newID("src"), byID: map[string]*sale{}, dropped: pick(w, 0, 0.5, 1),
		mood: unreliable, failsOneIn: 30,
	}
	t.provider, w.providers = p, append(w.providers, p)
	p.shop, p.rate = w.addEndpoint(t, w.observer), pick(w, 2.0, 20.0)
	if w.large {
		p.rate, p.failsOneIn = 1000, 300
	}
	w.must(p.createSource(w.observer))
}

func (w *world) providerOf(sourceID string) *provider {
	for _, p := range w.providers {
		if p.id == sourceID {
			return p
		}
	}
	panic("no provider has the source " + sourceID)
}

func (p *provider) createSource(through *store.Store) error {
	// Nothing is ever dialled; the address is a loopback one all the same.
	settings := webhook.Reconcile{
		BaseURL: "http://127.0.0.1:1", Token: "token", Every: webhook.Duration(p.w.polls(40)), RateLimit: p.rate,
	}
	if p.kind.list == noList {
		settings.LookupPath, settings.StatusField = "/payments/{id}", "status"
		settings.Recheck = []webhook.Duration{
			webhook.Duration(p.w.polls(paymentPolls / 4)), webhook.Duration(p.w.polls(paymentPolls)),
		}
	}
	_, err := through.CreateSource(ctx, p.tenant.act(), p.id, store.SourceConfig{SourceChange: webhook.SourceChange{
		SourceSettings: webhook.SourceSettings{Provider: p.kind.name, Reconcile: &settings},
		Secret:         signing.NewSecret(),
	}})
	return err
}

// serve answers a lookup or a step of catch-up. It reads its records some time before the answer arrives.
func (p *provider) serve(from *process, asked payment.Request, done func(payment.Result)) {
	w, began := p.w, p.w.now
	w.counts["requests to providers"]++
	p.checkPace(from)
	if pay := p.byID[asked.Query.PaymentID]; pay != nil {
		pay.askedAt = began
	}
	answer, took := payment.Result{Request: asked, Calls: 1},
		w.inWave(w.upTo(pick(w, 200*time.Millisecond, 200*time.Millisecond, 2*time.Second)), answerWave)
	if p.mood == failing || p.mood == unreliable && w.oneIn(p.failsOneIn) {
		answer.Failure, took = p.failure(took)
	}
	w.after(w.upTo(took), func() {
		switch {
		case answer.Failure != nil:
		case asked.IsLookup():
			answer.Finding = p.lookUp(asked.Query.PaymentID)
		default:
			answer.Page = p.list(asked.Position)
		}
		w.tracef("node %d asks %s for %s: %s %v", from.number, p.id, cmp.Or(asked.Query.PaymentID, "its list"),
			answer.Finding.Fingerprint, answer.Failure)
		w.at(began.Add(took), func() {
			p.noteRetryAfter(answer)
			done(answer)
		})
	})
}

func (p *provider) failure(took time.Duration) (*payment.Failure, time.Duration) {
	w := p.w
	w.counts["requests to providers that failed"]++
	status := pick(w, 0, http.StatusOK, http.StatusUnauthorized, http.StatusNotFound, http.StatusTooManyRequests,
		http.StatusServiceUnavailable)
	failure := &payment.Failure{Message: "simulated", StatusCode: status}
	switch {
	case status == 0:
		took = maxTimeout
	case status == http.StatusTooManyRequests && w.oneIn(2):
		failure.RetryAfter = strconv.Itoa(1 + w.IntN(5))
	}
	return failure, took
}

func (p *provider) lookUp(id string) payment.Finding {
	kind, paymentID, isOther := strings.Cut(id, ":")
	switch {
	case isOther && kind == "order":
		return payment.Finding{Leads: []string{paymentID}}
	case isOther && p.byID[paymentID].step == 0:
		return payment.Finding{Status: "open", Fingerprint: "open"}
	case isOther:
		return payment.Finding{
			Status: "complete", Fingerprint: "complete", Final: true, SameAs: payment.Alias{PaymentID: paymentID},
		}
	}
	pay := p.byID[id]
	step := pay.step
	// Only a replica that is behind what Chasqui has seen can be told from the truth.
	if p.kind.versions && p.mood != answering && pay.announcedStep > 0 && p.w.oneIn(4) {
		step = pay.announcedStep - 1
		p.w.counts["answers of a lagging replica"]++
	}
	found := pay.finding(step)
	if found.Unlisted = p.kind.list == noList; p.kind.versions {
		found.Version = int64(step + 1)
	}
	if p.kind.sessions && step > 0 {
		found.Aliases = []payment.Alias{{PaymentID: "session:" + id}}
	}
	return found
}

func (p *provider) list(position string) payment.CatchUpPage {
	from, err := strconv.Atoi(position)
	if err != nil {
		from = p.listFrom
	}
	until := min(from+pick(p.w, 3, 100), len(p.changes))
	page := payment.CatchUpPage{Position: strconv.Itoa(until), Complete: until == len(p.changes)}
	for _, c := range p.changes[from:until] {
		if p.kind.list == listOfEvents {
			page.Arrivals = append(page.Arrivals, p.arrival(c))
		} else {
			page.Payments = append(page.Payments,
				payment.ListedPayment{
					PaymentID: c.payment.id, Fingerprint: c.payment.finding(c.payment.step).Fingerprint,
				})
		}
	}
	return page
}

// checkPace checks the source's rate limit, and that a Retry-After pauses the whole source.
func (p *provider) checkPace(from *process) {
	w := p.w
	calmSince := func(since time.Time) bool {
		since = since.Add(-claimLife)
		return p.changedAt.Before(since) && w.troubleUntil.Before(since) &&
			!w.clock.steppedSince(since.Add(-2*w.patience()))
	}
	// When a source speeds up again, it does not count the requests that are leased and about to start.
	const lookahead = 40 * time.Millisecond
	if gap := time.Duration(float64(time.Second) / p.rate); w.now.Sub(p.lastAt) < gap-lookahead-maxDelay &&
		calmSince(p.lastAt) {
		w.failf("rate: %s has two requests within %s, and allows one in %s", p.id, w.now.Sub(p.lastAt), gap)
	}
	if wait := p.askedToWait; w.now.Sub(wait.from) > 2*lookahead && w.now.Before(wait.until) &&
		calmSince(wait.from.Add(-maxTimeout)) {
		w.failf("rate: node %d asks %s, which wanted %s more of rest", from.number, p.id, wait.until.Sub(w.now))
	}
	p.lastAt = w.now
}

// checkHints fails if a webhook has led to no lookup although the source has been idle for long. A lookup that began
// before the webhook does not count, since it may have read the payment before the change.
func (p *provider) checkHints() {
	const longestBackoff = 30 * time.Second
	w := p.w
	p.hinted = slices.DeleteFunc(p.hinted, func(pay *sale) bool {
		// The operator may have deleted the watch or the source.
		return !pay.askedAt.Before(pay.hintedAt) || !p.changedAt.Before(pay.hintedAt) ||
			w.clock.steppedSince(pay.hintedAt.Add(-2*w.patience()))
	})
	for _, pay := range p.hinted {
		if w.now.Sub(latest(pay.hintedAt, p.lastAt, w.troubleUntil)) > w.patience()+longestBackoff {
			w.failf("progress: %s has had no lookup in the %s since its webhook, and %s is idle",
				pay.id, w.now.Sub(pay.hintedAt), p.id)
		}
	}
}

func (p *provider) noteRetryAfter(answer payment.Result) {
	// A session's watch can end during its lookup, and the answer is then not read.
	if answer.Failure == nil || strings.HasPrefix(answer.Request.Query.PaymentID, "session:") {
		return
	}
	if seconds, err := strconv.Atoi(answer.Failure.RetryAfter); err == nil {
		p.askedToWait = span{p.w.now, p.w.now.Add(time.Duration(seconds) * time.Second)}
	}
}

// operate does something to the provider or to its source.
func (p *provider) operate() {
	w, act := p.w, p.tenant.act()
	command := func(name string, give func(*store.Store) error) bool {
		committed := w.command(p.tenant, name, p.id, give)
		p.changedAt = w.now
		return committed
	}
	switch roll := w.IntN(8); {
	case roll < 2:
		p.mood = failing
		w.counts["outages of providers"]++
		w.after(w.upTo(pick(w, burstLength, min(w.polls(50), time.Hour))), func() { p.mood = min(p.mood, unreliable) })
	case roll < 4:
		command("reconcile now", func(s *store.Store) error { return s.ReconcileNow(ctx, act, p.id) })
	case roll < 5:
		command("change source", func(s *store.Store) error {
			_, err := s.UpdateSource(ctx, act, p.id,
				func(c store.SourceConfig, _ time.Time) (store.SourceConfig, string, error) { return c, "", nil })
			return err
		})
	case roll < 7 && len(p.payments) > 0:
		pay := p.payments[len(p.payments)-1]
		if command("delete watch", func(s *store.Store) error { return s.DeleteWatch(ctx, act, p.id, pay.id) }) {
			pay.lapsed = true
		}
	case roll == 7 && command("delete source", func(s *store.Store) error { return s.DeleteSource(ctx, act, p.id) }):
		w.persist(func() bool {
			p.lapse()
			p.listFrom = len(p.changes)
			return command("create source", p.createSource)
		})
	}
}
