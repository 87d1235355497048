package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	cardsPath = "/v1/tenants/acme/sources/cards"
	cardsPage = "source?tenant=acme&id=cards"
)

// cardsWorld is a world whose clock can jump, and whose tenant "acme" has the Stripe source "cards".
// The Checkout Session cs_1 has been paid, partly refunded and disputed, and the token may not read disputes.
type cardsWorld struct {
	*world
	ahead  atomic.Int64
	stripe *providertest.Mock
	intent string // of cs_1
}

func newCardsWorld(t *testing.T, db string) *cardsWorld {
	w := &cardsWorld{}
	now := func() time.Time { return time.Now().Add(time.Duration(w.ahead.Load())) }
	w.world = newWorld(t, db, func(c *server.Config) { c.Now, c.Retention = now, 100*webhook.Day })
	w.stripe = providertest.Stripe(providertest.Options{Now: now})
	w.intent = w.stripe.Create(5000).PaymentID
	w.stripe.Move(w.intent, providertest.Paid)
	w.stripe.Refund(w.intent, 1250)
	w.stripe.Move(w.intent, providertest.Disputed)

	routes := http.NewServeMux()
	routes.HandleFunc("/", func(answer http.ResponseWriter, r *http.Request) {
		r.Header.Del("Stripe-Account") // the mock holds the payment in its own account
		w.stripe.ServeHTTP(answer, r)
	})
	routes.HandleFunc("/v1/checkout/sessions/cs_1", func(answer http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(answer,
			`{"id":"cs_1","object":"checkout.session","mode":"payment","status":"complete","payment_intent":%q}`,
			w.intent)
	})
	routes.HandleFunc("/v1/disputes", func(answer http.ResponseWriter, _ *http.Request) {
		http.Error(answer, `{"error":{"type":"invalid_request_error"}}`, http.StatusForbidden)
	})
	api := httptest.NewServer(routes)
	t.Cleanup(api.Close)

	source := webhook.NewSource{ID: "cards"}
	source.SourceSettings, source.Secret = w.stripe.Settings(api.URL), providertest.Secret
	w.Do(http.MethodPost, tenantPath("acme", "sources"), source)
	w.Do(http.MethodPut, cardsPath+"/watches/cs_1", webhook.WatchRequest{Reference: markup, Account: "acct_7"})
	w.until("cs_1 has settled", func(s webhook.Source) bool {
		return w.watch("cs_1").Payment != nil && s.Reconciliation.LastRunAt != nil
	})
	return w
}

func (w *cardsWorld) watch(id string) webhook.Watch {
	return servertest.Call[webhook.Watch](w.Node, http.MethodGet, cardsPath+"/watches/"+id, nil)
}

func (w *cardsWorld) until(what string, holds func(webhook.Source) bool) {
	w.TB.Helper()
	servertest.Eventually(w.TB, what, func() bool {
		servertest.Must(w.TB, w.RunChores(w.TB.Context()))
		return holds(servertest.Call[webhook.Source](w.Node, http.MethodGet, cardsPath, nil))
	})
}

// expireToken has the provider refuse every request, and waits for the lookup of pi_stuck to fail.
func (w *cardsWorld) expireToken() {
	w.stripe.SetFaults(func(*http.Request) providertest.Fault { return providertest.Unauthorized })
	w.Do(http.MethodPut, cardsPath+"/watches/pi_stuck", nil)
	w.until("a lookup has failed", func(s webhook.Source) bool { return s.Health.FailingSince != nil })
}

func (w *cardsWorld) awaitAlarm() {
	w.ahead.Add(int64(20 * time.Minute))
	w.until("the source is failing", func(s webhook.Source) bool { return s.Health.Status == webhook.SourceFailing })
}

func (w *cardsWorld) reconciledPage() string {
	events := servertest.Call[webhook.Page[webhook.Event]](w.Node, http.MethodGet,
		"/v1/events?type="+webhook.TypeReconciled, nil)
	return "event?tenant=acme&id=" + events.Data[0].ID
}

func TestASourcesHealthShowsWhileItLasts(t *testing.T) {
	t.Parallel()
	migrated.OnBoth(t, func(t *testing.T, db string) {
		w := newCardsWorld(t, db)
		v := w.signedIn(w.API.Key)
		v.get("sources").has("Healthy", "Check its settings")
		v.get(cardsPage).has("Healthy", "is a key of Stripe's test mode").lacks(`id="health"`, `id="gap"`)

		w.expireToken()
		v.get("").lacks("keep failing")
		v.get("sources").has("Retrying").lacks("Healthy")
		v.get(cardsPage).has("Retrying", "answered 401").lacks("banner bad")

		w.awaitAlarm()
		// The tenant has no endpoint, which would keep the source blocked after it has recovered.
		unheard := servertest.Call[webhook.Page[webhook.OpenProblem]](w.Node, http.MethodGet,
			"/v1/problems?kind=payments_unheard", nil).Data
		v.post("problems/acknowledge", "problem", unheard[0].ID, "for_good", "on")
		for _, path := range []string{"", "?tenant=acme"} {
			v.get(path).has("keep failing", "source?id=cards&tenant=acme", "For 2", "answered 401")
		}
		v.get("?tenant=other").lacks("keep failing")
		v.get("sources").has("badge failing", "Failing for 2")
		v.get(cardsPage).has("keep failing", "For 2", "answered 401").lacks(providertest.Token)
		v.get(cardsPage + "&show=failing").has("pi_stuck").lacks(w.intent)
		v.crawl()
		merchant := w.visitor()
		merchant.enter(w.portalLink("acme")).lacks("keep failing", "answered 401")

		// The outage lasts longer than Stripe keeps its events. The time passes first, or a request that began before
		// it could succeed after it, and leave no gap. The further hour is for the next try.
		w.ahead.Add(int64(35 * webhook.Day))
		w.Do(http.MethodDelete, cardsPath+"/watches/pi_stuck", nil)
		w.stripe.SetFaults(nil)
		w.ahead.Add(int64(time.Hour))
		w.until("the source has recovered", func(s webhook.Source) bool {
			return len(s.Health.Problems) == 1 && s.Health.Problems[0].Kind == webhook.ProblemSourceGap
		})
		v = w.signedIn(w.API.Key)
		gap := v.get(cardsPage).has("payments may be missing").lacks("keep failing", "Healthy", "have been failing")
		v.post("problems/acknowledge", "problem", regexp.MustCompile(`prb_\w+`).FindString(gap.html))
		v.get("sources").has("Healthy", "Last gap").lacks("Failing for")
		v.get(cardsPage).has("Healthy", "Last gap").lacks("answered 401", `id="health"`)
	})
}

func TestASourceThatAsksNothingClaimsNoHealth(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.Do(http.MethodPost, tenantPath("acme", "sources"), `{"id":"cards","provider":"github","secret":"s"}`)
	v := w.signedIn(w.API.Key)
	v.get("sources").has("/in/cards").lacks("Healthy")
	v.get(cardsPage).is(http.StatusOK).lacks("Healthy")
}

func TestPagesShowAPaymentsShape(t *testing.T) {
	t.Parallel()
	migrated.OnBoth(t, func(t *testing.T, db string) {
		w := newCardsWorld(t, db)
		v := w.signedIn(w.API.Key)
		shape := []string{">Paid<", "50.00 USD", "12.50 USD", "Not decided yet", markup, "acct_7"}
		intentPage, aliasPage :=
			"payment?tenant=acme&source_id=cards&id="+w.intent, "payment?tenant=acme&source_id=cards&id=cs_1"
		v.get(cardsPage+"&show=all").has(">Paid<", "50.00 USD", markup).lacks(markup)
		v.get(intentPage).has(shape...).has("dispute_read").lacks("Same as", markup)
		v.get(aliasPage).has(shape...).has("Same as", w.intent, webhook.TypeReconciled)
		v.get("search?tenant=acme&q=cs_1").at("payment").has("Same as")
		v.get(w.reconciledPage()).has(shape...).lacks(markup)

		w.Do(http.MethodDelete, cardsPath+"/watches/"+w.intent, nil)
		v.get(aliasPage).has(shape...).has("Same as")
		v.header.Set("Accept-Language", "es")
		v.get(intentPage).has("Pagado", "Importe", "Sin resolver")
	})
}

func TestAnImportedPaymentWarnsBeforeItIsAnnounced(t *testing.T) {
	t.Parallel()
	w := newCardsWorld(t, migrated.SQLite(t))
	old := w.stripe.Create(700).PaymentID
	w.stripe.Move(old, providertest.Paid)
	w.Do(http.MethodPut, cardsPath+"/watches/"+old, webhook.WatchRequest{Backfill: true})
	w.until("the import has found it", func(webhook.Source) bool { return w.watch(old).Payment != nil })

	v, query := w.signedIn(w.API.Key), "?tenant=acme&source_id=cards&id="+old
	v.get("search?q=" + old).at("payment")
	v.get("payment"+query).has("has not been told of it", "ship the order again")
	v.post("payment/look-up" + query)
	w.until("it has been announced", func(webhook.Source) bool {
		return servertest.Call[webhook.State](w.Node, http.MethodGet, tenantPath("acme", "resources", "payment", old),
			nil).EventID != nil
	})
	v.get("payment" + query).lacks("has not been told of it")
}

func TestWhatCannotBeReadIsNotShownAsAFigure(t *testing.T) {
	t.Parallel()
	w := newCardsWorld(t, migrated.SQLite(t))
	w.Do(http.MethodPatch, cardsPath, `{"reconcile":{"currency_field":"nowhere","refunded_field":"object"}}`)
	w.Do(http.MethodPut, cardsPath+"/watches/cs_1", nil)
	w.until("the currency is unknown", func(webhook.Source) bool { return w.watch("cs_1").Payment.Currency == nil })
	w.signedIn(w.API.Key).get("payment?tenant=acme&id=cs_1").
		has("Refunded", "Not known", "currency: the answer has no code").lacks(">50.00", " 50.00")
}

func TestTheAlarmAndTheShapeFitADesktopAndAPhone(t *testing.T) {
	t.Parallel()
	w := newCardsWorld(t, migrated.SQLite(t))
	b := newBrowser(t)
	w.expireToken()
	w.awaitAlarm()
	b.open(http.StatusOK, chromedp.Navigate(w.URL))
	b.open(http.StatusOK, chromedp.SendKeys(chromedp.CSS("#key"), w.API.Key+"\r"))
	b.open(http.StatusOK, click("#problems .subject a"))
	b.open(http.StatusOK, click(`[href*="show=failing"]`))
	b.sees("Requests to the provider keep failing", "pi_stuck")

	for _, width := range []int64{1280, 360} {
		b.do(chromedp.EmulateViewport(width, 900))
		for _, path := range []string{
			"", "sources", cardsPage + "&show=all", "payment?tenant=acme&id=cs_1", w.reconciledPage(),
		} {
			b.open(http.StatusOK, chromedp.Navigate(w.URL+"/console/"+path))
			if overflows := b.evaluate(
				"[document.documentElement, ...document.querySelectorAll('.card')].some(e => e.scrollWidth > e.clientWidth)"); overflows != "false" {
				t.Errorf("/console/%s scrolls sideways at %d pixels", path, width)
			}
		}
		b.open(http.StatusOK, click("[name=language][value=es]")) // the phone gets the longer words
	}
}
