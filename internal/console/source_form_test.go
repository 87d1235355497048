package console_test

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func (w *world) cards() webhook.Source {
	return servertest.Call[webhook.Source](w.Node, http.MethodGet, cardsPath, nil)
}

func TestASourceIsAddedAndEdited(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	api := httptest.NewServer(providertest.Stripe(providertest.Options{}))
	t.Cleanup(api.Close)
	b := w.operatorAt(t, "sources")
	b.open(http.StatusOK, click(".empty a"))
	b.open(http.StatusOK, click("[href*=stripe]"))
	b.do(fillIn("secret", providertest.Secret), fillIn("reconcile.token", providertest.Token))
	b.open(http.StatusUnprocessableEntity, fillIn("tenant", "acme"), fillIn("new_id", "cards"),
		click("#main-form summary"), fillIn("reconcile.base_url", api.URL), fillIn("reconcile.every", "soon"),
		click("#save"))
	b.sees("is not a duration", "Nothing was saved")
	b.until(`document.querySelector('details[open] [name="reconcile.every"]').ariaInvalid === 'true'`)
	b.fill("reconcile.every", "2m")
	b.open(http.StatusOK, click("[name=theme][value=dark]"))
	b.holds("reconcile.every", "2m")
	b.holds("new_id", "cards")
	b.open(http.StatusOK, click("#save"))
	b.sees("Source created", "/in/cards")

	b.open(http.StatusOK, click("#edit"))
	w.Do(http.MethodPatch, cardsPath, `{"keep_headers":["X-Shop"],"reconcile":{"every":"9m"}}`)
	b.open(http.StatusOK, fillIn("description", "Card payments"), click("#save"))
	b.sees("Changes saved", "Card payments")
	if s := w.cards(); !s.HasSecret || s.Reconcile.Every.String() != "9m" || len(s.KeepHeaders) != 1 ||
		w.audit()[0].Detail != "description" {
		t.Errorf("the edit changed %s, and left %+v", w.audit()[0].Detail, s)
	}
	b.open(http.StatusOK, click("#edit"))
	w.Do(http.MethodPatch, cardsPath, `{"description":"by B"}`)
	b.fill("description", "by A", "reconcile.rate_limit", "7")
	b.open(http.StatusConflict, click("#save"))
	b.until(`document.querySelectorAll(".fault").length === 1`)
	b.sees(`someone else has changed it to "by B"`)
	b.open(http.StatusOK, click("#save"))
	b.open(http.StatusOK, click("#reconcile"))
	b.sees("Reconciliation is done") // so the token has stayed

	b.open(http.StatusOK, click("[popovertarget=secret]"), fillIn("secret", "whsec_another\r"))
	b.sees("The old secret is still accepted, until " + w.cards().RotatingUntil.Std().UTC().Format("2 Jan 2006, 15:04"))
	w.signedIn(w.API.Key).get("source/edit?tenant=acme&id=cards").lacks(providertest.Token, providertest.Secret,
		"whsec_another")
	b.open(http.StatusOK, click("#old-secret button"))
	b.do(click("[popovertarget=stop-lookups]"))
	b.sees("deletes the source’s API token", api.URL)
	b.open(http.StatusOK, click("#stop-lookups .danger"))
	if s := w.cards(); s.Rotating || s.Reconcile != nil {
		t.Errorf("the old secret or the lookups go on: %+v", s)
	}
}

func TestEachProviderHasAFormThatOnlyTheOperatorGets(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	v := w.signedIn(w.API.Key)
	for _, name := range catalog.Names() {
		v.get("source/new?provider="+name).is(http.StatusOK).has("Signing secret").
			lacks("<span>reconcile.", "<span>hmac.")
	}
	v.post("source/new?provider=adyen", "tenant", "acme", "new_id", "cards").is(http.StatusUnprocessableEntity).
		has(`name="capture" aria-invalid="true"`, `value="cards"`)
	v.post("source/new?provider=adyen", "tenant", "acme", "new_id", "cards", "capture", "manual").at("source").
		has("No secret set")
	v.post("source/secret?tenant=acme&id=cards", "secret", "00ff").has("has the new secret").
		lacks("No secret set", "old secret")
	for _, key := range []webhook.Key{w.key("acme", webhook.ScopeFull), w.key("", webhook.ScopeRead)} {
		other := w.signedIn(key.Token)
		forms := []string{"source/new?provider=github&tenant=acme", "source/edit?tenant=acme&id=cards"}
		other.expectPages(http.StatusForbidden, forms)
		other.expectForms(http.StatusForbidden, forms,
			[]string{"source/secret?tenant=acme&id=cards", "source/drop-secret?tenant=acme&id=cards"})
	}
}

func TestReconcileNowShowsItsOutcome(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	stripe, answers := providertest.Stripe(providertest.Options{}), make(chan int)
	api := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		select {
		case status := <-answers:
			if status == http.StatusTooManyRequests {
				answer.Header().Set("Retry-After", "50")
			}
			if status != 0 {
				http.Error(answer, "{}", status)
				return
			}
			stripe.ServeHTTP(answer, r)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(api.Close)
	source := webhook.NewSource{ID: "cards"}
	source.SourceSettings, source.Secret = stripe.Settings(api.URL), providertest.Secret
	w.Do(http.MethodPost, tenantPath("acme", "sources"), source)

	b := w.operatorAt(t, cardsPage)
	for _, run := range []struct {
		status        int
		outcome, tone string
	}{
		{http.StatusUnauthorized, "answered 401", "bad"}, {0, "Reconciliation is done", "good"},
		{http.StatusTooManyRequests, "asked for a pause until", "warn"},
	} {
		b.open(http.StatusOK, click("#reconcile"))
		b.sees("Reconciliation is running")
		b.until("!document.querySelector('.banner.good')")
		servertest.Eventually(t, run.outcome, func() bool {
			select {
			case answers <- run.status:
			default:
			}
			return b.evaluate("document.querySelector('#outcome."+run.tone+"')?.innerText.includes('"+run.outcome+
				"')") == "true"
		})
	}
	b.open(http.StatusOK, chromedp.Reload())
	b.sees("asked for a pause until")
}

func TestRefusedLookupsAreNotHiddenByACatchUpThatWorks(t *testing.T) {
	t.Parallel()
	migrated.OnBoth(t, func(t *testing.T, db string) {
		w := newCardsWorld(t, db)
		// The first payment's events are read beforehand, since a lookup that they caused later would succeed.
		w.Do(http.MethodPost, cardsPath+"/reconcile", nil)
		w.until("the list has been read", func(s webhook.Source) bool { return !s.Reconciliation.Running })
		w.Do(http.MethodPut, cardsPath+"/watches/pi_of_another_account", nil)
		w.until("the lookup has failed", func(s webhook.Source) bool { return s.Reconciliation.FailingLookups == 1 })
		v := w.signedIn(w.API.Key)
		v.get("sources").has("Payments whose last lookup failed: 1").lacks("Healthy")
		run := v.post("source/reconcile?tenant=acme&id=cards").lacks("banner good").url.RequestURI()
		w.until("the run has ended", func(s webhook.Source) bool { return !s.Reconciliation.Running })
		v.get(run).has("Payments whose last lookup failed: 1", "Requests are failing").lacks("banner good", "Healthy")
	})
}

func TestASourcesFormTellsItsFaultsTogether(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	v := w.signedIn(w.API.Key)
	v.header.Set("Accept-Language", "es")
	form := v.post("source/new?provider=square", "tenant", "a b", "new_id", "x y").is(http.StatusUnprocessableEntity).
		has("registrada allí")
	for _, name := range []string{`name="tenant"`, `name="new_id"`, `name="notification_url"`} {
		if !regexp.MustCompile(name + `[^>]* aria-invalid="true"`).MatchString(form.html) {
			t.Errorf("%s is not marked", name)
		}
	}
}
