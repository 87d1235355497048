package cli

import (
	"net/http"
	"regexp"
	"testing"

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
	has(t, p.ok(retract+"--dry-run"), "Would retract 2 events of 2 tenants", "--max-events 2")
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
