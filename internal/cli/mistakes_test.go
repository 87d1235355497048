package cli

import (
	"path/filepath"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
)

func TestKeysCreateSaysWhenItMakesADatabase(t *testing.T) {
	t.Parallel()
	db := filepath.Join(t.TempDir(), "chasqi.db")
	_, _, remarks := local(t).run("keys create --db", db)
	has(t, remarks, "Created a new database at "+db)
	_, _, remarks = local(t).run("keys create --db", db)
	equal(t, "what a second key remarks", remarks, "")
}

func TestTypesWithoutCommasAreRefused(t *testing.T) {
	t.Parallel()
	p := platformOn(t, migrated.SQLite(t))
	const create = "endpoints create http://127.0.0.1:1 --tenant acme --event-types"
	has(t, p.fails(create, "payment.approved payout.paid"), "put commas between types")
	p.ok(create, "Payment Completed,payout.paid")
}
