package store

import (
	"context"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/micros"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Allowance limits how many rows of one kind a tenant's own keys and sessions can create, over all nodes and restarts,
// so that one tenant cannot fill the disk. The rate limit on requests is not enough, since it lets through millions of
// lines of the audit log an hour. AtOnce can be used in a burst, and ADay come back each day.
type Allowance struct {
	kind         string // as it is stored
	what         string
	AtOnce, ADay int
}

// The allowances.
var (
	// A change leaves a line in the audit log, and perhaps the answer for its repeats.
	Changes = Allowance{"changes", "changes", 50_000, 5000}
	// A form's answer is kept for its repeats. It is not one of the Changes, or each form would cost two of those.
	formAnswers = Allowance{"answers", "forms", Changes.AtOnce, Changes.ADay}
	// An endpoint's row stays after it is deleted.
	NewEndpoints = Allowance{"endpoints", "new endpoints", 1000, 200}
	TestEvents   = Allowance{"tests", "test events", 2000, 1000}
	NewWatches   = Allowance{"watches", "new watches", 1_000_000, 100_000}
	OrderChanges = Allowance{"orders", "new or changed orders", 1_000_000, 100_000}
	SignIns      = Allowance{"sessions", "sign-ins", 2000, 2000}
	// Each of these is a delivery or an attempt that the tenant's traffic alone would not have caused.
	Inclusions = Allowance{"inclusions", "deliveries of unsent or delivered events", 1_000_000, 100_000}
)

// spend takes one from an allowance of a tenant, or refuses.
func (t *Txn) spend(name webhook.Tenant, a Allowance) error { return t.spendMany(name, a, 1) }

// spendMany takes a count from an allowance of a tenant, or refuses and takes nothing.
func (t *Txn) spendMany(name webhook.Tenant, a Allowance, count int) error {
	tenant, err := t.ensureTenant(name)
	if err != nil {
		return err
	}
	var fullAt int64
	err = t.Query(database.Into(&fullAt), "SELECT full_at FROM allowances WHERE tenant = $1 AND kind = $2",
		tenant, a.kind)
	if err != nil {
		return err
	}
	one := webhook.Day / time.Duration(a.ADay)
	all, spent := one*time.Duration(a.AtOnce), micros.Duration(max(fullAt-t.Now.UnixMicro(), 0))
	if spent > all+time.Minute { // The clock has stepped back, which must not lock the tenant out for as long.
		spent = 0
	}
	if spent += one * time.Duration(count); spent > all {
		return apperr.Errorf(apperr.CodeRateLimited,
			"this tenant's keys and portal sessions can make %d %s at once, and then %d a day; "+
				"try again in %s, or ask the operator",
			a.AtOnce, a.what, a.ADay, (spent-all).Truncate(time.Second)+time.Second)
	}
	t.Exec(`INSERT INTO allowances (tenant, kind, full_at) VALUES ($1, $2, $3)
		ON CONFLICT (tenant, kind) DO UPDATE SET full_at = excluded.full_at`, tenant, a.kind,
		t.Now.Add(spent).UnixMicro())
	return nil
}

// spendFor calls spend if a tenant's own key or session has made the request. The operator is not limited.
func (t *Txn) spendFor(act Action, a Allowance) error {
	if !act.ByTenant {
		return nil
	}
	return t.spend(act.Tenant, a)
}

// writeAct is writeOnce for a change whose answer need not be remembered. It ignores any Idempotency-Key, and still
// counts against the tenant's allowance.
func (s *Store) writeAct(ctx context.Context, act Action, body func(*Txn) error) error {
	act.Repeat = Repeat{}
	_, err := writeOnce(ctx, s, act, func(t *Txn) (struct{}, error) { return struct{}{}, body(t) })
	return err
}
