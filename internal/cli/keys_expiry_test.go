package cli

import (
	"net/http"
	"path/filepath"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestPublisherIsToldThatItsKeyHasExpired(t *testing.T) {
	t.Parallel()
	db := filepath.Join(t.TempDir(), "chasqui.db")
	p, keys := platformOn(t, db), local(t).with("--db", db)
	has(t, keys.fails("keys create --expires-in 0s"), "must be more than 0s")
	lasting := asJSON[webhook.Key](keys, "keys create --env live --expires-in 90d")
	spent := asJSON[webhook.Key](keys, "keys create --env live --expires-in 1ns")
	const events, event = "/v1/tenants/acme/events", `{"type":"a","data":{}}`
	p.node.As(lasting.Token).Do(http.MethodPost, events, event)
	has(t, p.node.As(spent.Token).Refused(http.StatusUnauthorized, http.MethodPost, events, event).Detail,
		"expired at "+spent.ExpiresAt.String())
	servertest.Eventually(t, "the use is stored", func() bool {
		return asLines[webhook.Key](keys, "keys list --env live")[1].LastUsedAt != nil
	})
	has(t, keys.ok("keys list"), "LAST USED", "EXPIRES")
	has(t, keys.ok("keys revoke", spent.Token), spent.ID)
}
