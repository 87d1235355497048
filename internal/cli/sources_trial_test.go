package cli

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// tries runs sources test, and wants that exit code and those words.
func (p platform) tries(arguments string, wantCode int, parts ...string) {
	p.t.Helper()
	code, stdout, stderr := p.run("sources test " + arguments)
	equal(p.t, "exit code of "+arguments, code, wantCode)
	has(p.t, stdout+stderr, parts...)
}

func TestTryingATokenOfStripe(t *testing.T) {
	t.Parallel()
	p, stripe := newPlatform(t), providertest.Stripe(providertest.Options{})
	var forbidden atomic.Value
	forbidden.Store("nothing")
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, forbidden.Load().(string)) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		stripe.ServeHTTP(w, r)
	}))
	defer api.Close()
	p.ok("sources create stripe --tenant acme --id s --reconcile-token " + providertest.Token +
		" --reconcile-base-url " + api.URL)
	// The source's first catch-up would store the payment if it came after it.
	servertest.Eventually(t, "the source has caught up", func() bool {
		return asJSON[webhook.Source](p.terminalUser, "sources show s").Reconciliation.LastRunAt != nil
	})
	id := stripe.Create(5000).PaymentID
	stripe.Move(id, providertest.Paid)

	p.tries("s", 0, "Outcome worked Request list", "Not shown That the token can look a payment up", "restricted key")
	p.tries("s --payment "+id, 0, "Request lookup of "+id, "Not shown That the token can read the list")
	p.tries("s --payment pi_other", 1, "inconclusive", "another account or mode")
	for _, list := range []string{"events list", "watches list s", "payments list"} {
		equal(t, list, p.ok(list+" --tenant acme --json"), "")
	}

	p.ok("watches add s " + id)
	p.until("payments list --tenant acme", id)
	p.ok("watches add s " + id)
	forbidden.Store("/v1/checkout/sessions")
	p.tries("s --payment "+id, 1, "refused", "checkout_session_read")
	forbidden.Store("/v1/events")
	p.tries("s", 1, "refused", "answered 403")
	p.ok("sources update s --reconcile-token sk_test_expired")
	p.tries("s --payment "+id, 1, "refused", "answered 401")
	p.tries("s --account acct_1", 1, "--account: applies only")
}

func TestTryingATokenWithoutAList(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	provider := p.withBank()
	p.tries("pay", 1, "inconclusive", "the id was invented", "proves little")
	equal(t, "requests", provider.requests, 1)
	provider.status = http.StatusUnauthorized
	p.tries("pay", 1, "refused")
	provider.status = http.StatusBadGateway
	p.tries("pay", 1, "failed", "does not show whether the token is right")

	provider.status, provider.payments["p1"] = 0, `{"id":"p1","status":"approved"}`
	p.ok("watches add pay p1")
	p.until("payments list --tenant acme", "p1")
	p.tries("pay", 0, "worked", "lookup of p1")

	tokens := newShop(t, http.StatusUnauthorized)
	p.ok("sources create standard --tenant acme --id oauth --reconcile-amount-units minor --reconcile-lookup-path /p/{id} --reconcile-final-statuses paid --reconcile-base-url " + tokens.url +
		" --reconcile-oauth-client-id a --reconcile-oauth-client-secret b --reconcile-oauth-token-url " + tokens.url)
	p.tries("oauth", 1, "refused", "gives no token")

	p.ok("sources create github --tenant acme --id plain")
	p.tries("plain", 1, "nothing to ask", "has no reconcile settings")
	p.ok("sources create adyen --tenant acme --id adyen --capture automatic")
	p.tries("adyen", 1, "nothing to ask", "Adyen has no API")
	if shown := p.ok("sources show adyen --tenant acme"); !strings.Contains(shown, "notifications alone") {
		t.Errorf("the source is shown as\n%s", shown)
	}
}

// A catch-up that goes on without what it may not read must not pass for a token that works.
func TestTryingATokenOfEachProviderWithAList(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	for _, newMock := range []func(providertest.Options) *providertest.Mock{
		providertest.MercadoPago, providertest.PayPal, providertest.Mollie, providertest.Paddle, providertest.Razorpay,
		providertest.Square,
	} {
		mock := newMock(providertest.Options{})
		var forbidden atomic.Bool
		api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if forbidden.Load() {
				w.WriteHeader(http.StatusForbidden)
				return
			}
			mock.ServeHTTP(w, r)
		}))
		t.Cleanup(api.Close)
		settings := mock.Settings(api.URL)
		source := settings.Provider
		p.node.Do(http.MethodPost, "/v1/tenants/acme/sources",
			webhook.NewSource{ID: source, SourceChange: webhook.SourceChange{SourceSettings: settings}})
		id := mock.Create(5000).PaymentID
		mock.Move(id, providertest.Paid)

		p.tries(source, 0, "worked Request list")
		p.tries(source+" --payment "+id, 0, "worked Request lookup")
		p.tries(source+" --payment "+id+"0", 1, "inconclusive")
		forbidden.Store(true)
		p.tries(source, 1, "refused")
	}
}
