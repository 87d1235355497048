package cli

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
)

func TestRetractCountsFirstAndListsWhoMustBeTold(t *testing.T) {
	t.Parallel()
	p, merchants := newPlatform(t), newShop(t, http.StatusOK)
	for _, tenant := range []string{"acme", "bolt"} {
		p.ok("endpoints create --id shop --tenant "+tenant, merchants.url)
	}
	p.ok("endpoints pause shop --tenant bolt")
	p.publish("acme", paid("sent", "pay_1"))
	p.publish("bolt", paid("waiting", "pay_2"))
	servertest.Eventually(t, "one has arrived", func() bool {
		return regexp.MustCompile(`\bsent\b`).MatchString(p.ok("events list --status succeeded --tenant acme"))
	})

	const retract = "retract --since 1h "
	has(t, p.ok(retract+"--dry-run"), "Would retract 2 events of 2 tenants in live", "--max-events 2")
	has(t, p.ok("retract --dry-run --since 2026-01-31"), "give --since 2026-01-31T00:00:00.000Z")
	has(t, p.ok("retract --dry-run --since 2090-01-31T12:00:00-03:00"), "Nothing matches in live since 2090-01-31T15:00")
	has(t, p.ok(retract+"--dry-run --tenant acme"), "1 event of 1 tenant")
	has(t, p.fails(retract), "--reason")
	has(t, p.fails(retract+"--reason deploy --max-events 1"), "--max-events", "nothing was retracted")
	has(t, p.fails(retract+"--reason deploy --ids sent,snet"), "snet")
	has(t, p.with("--key", p.keyOf("acme")).fails(retract+"--reason deploy"), "needs an operator key")

	file := p.ok(retract + "--reason deploy --csv")
	has(t, file, "tenant,tenant_name,endpoint_id,event_id", "acme,,shop,sent,", ",delivered")
	lacks(t, file, "bolt")
	id := regexp.MustCompile(`ret_\w+`).FindString(p.ok("retractions list"))
	has(t, p.ok("retractions recipients "+id), "acme,,shop,sent,")
	has(t, p.ok("events show waiting --tenant bolt"), "Retracted", id)
	has(t, p.ok("audit"), "retraction.create", "deploy")
}

// Two real retractions overlap only by chance, so this server answers as the loser's does.
func TestAnOvertakenRetractionSaysThatItsRecipientsAreIncomplete(t *testing.T) {
	t.Parallel()
	overtaken := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"id":"ret_1","done":true,"events":5,"retracted":2,"data":[]}`)
	}))
	defer overtaken.Close()
	_, _, stderr := newPlatform(t).with("--url", overtaken.URL).run("retractions recipients ret_1")
	has(t, stderr, "leave out 3 events that another retraction took")
}

func TestAnInterruptedRetractionSaysThatItGoesOn(t *testing.T) {
	t.Parallel()
	ctx, interrupt := context.WithCancel(t.Context())
	busy := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { interrupt() }))
	defer busy.Close()
	_, err := followRetraction(ctx, &session{api: client.Client{URL: busy.URL, HTTP: busy.Client()}}, "ret_1")
	has(t, err.Error(), "goes on in the server", "retractions recipients ret_1")
}
