package store

import (
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/lib/pace"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// deletedPrefix begins the id of a deleted tenant. No request can name such an id, so all
// that is found by the tenant's own id is gone at once, and that id is free for a new tenant.
const deletedPrefix = "deleted "

func isDeletedTenant(id string) bool { return strings.HasPrefix(id, deletedPrefix) }

// deleteTenant hides a tenant and stops its deliveries. The job jobDeleteEvents removes its rows.
//
// The rows of the tenant, its endpoints and their queues stay, emptied, since a node may still have an attempt to
// record.
func (t *Txn) deleteTenant(tenant stamp.Stamp) error {
	var endpoints []stamp.Stamp
	err := t.Query(database.Collect(&endpoints),
		"SELECT ref FROM endpoints"+t.IndexedBy("endpoints_live")+"WHERE tenant = $1 AND deleted_at = 0", tenant)
	if err != nil {
		return err
	}
	var config EndpointConfig
	config.Status = webhook.Disabled
	var emptied database.Args
	for _, ref := range endpoints { // They are not read, so damaged settings do not stop this.
		sealed, err := seal(t.store.vault, ref, endpointRecordOf(config))
		if err != nil {
			return err
		}
		emptied.Add(ref, sealed, t.Now.UnixMicro())
	}
	t.ExecEach("UPDATE endpoints SET config = $2, deleted_at = $3, format = '' WHERE ref = $1", emptied)
	t.ExecEach("UPDATE queues SET failing_since = 0, last_failure = '', alarmed = 0 WHERE endpoint = $1",
		database.Each(endpoints))
	t.Exec("UPDATE tenants SET former_id = id, id = $2, deleted = 1 WHERE ref = $1", tenant,
		deletedPrefix+tenant.Cursor())
	t.Exec("DELETE FROM tenant_profiles WHERE tenant = $1", tenant)
	t.Exec("DELETE FROM allowances WHERE tenant = $1", tenant)
	t.forgetMishaps(append(endpoints, tenant)...)
	t.AddJob(Job{Kind: jobDeleteEvents, Subject: tenant})
	t.revise()
	t.Purge()
	return nil
}

// deletedAt returns when a tenant with this id was last deleted, or the zero time. Only the audit log has that time.
func (r *Reader) deletedAt(name webhook.Tenant) (at time.Time, err error) {
	err = r.Query(func(row database.Row) error {
		var seq stamp.Timed
		err := row.Scan(&seq.Stamp, &seq.Ahead)
		if seq.Stamp.Env() == name.Env {
			at = pace.Later(at, seq.Time().Std())
		}
		return err
	}, "SELECT seq, ahead"+r.fromDeletions(), name.ID)
	return at, err
}

// fromDeletions ends a query about the deletions of the tenants with the id $1, in either environment.
func (r *Reader) fromDeletions() string {
	return " FROM audit" + r.IndexedBy("audit_of_deletions") + "WHERE action = 'tenant.delete' AND tenant_id = $1"
}

// isDeletingTenant reports whether a deleted tenant still has events.
func (r *Reader) isDeletingTenant() (bool, error) {
	var found stamp.Stamp
	err := r.Query(database.Into(&found),
		"SELECT ref FROM tenants"+r.IndexedBy("tenants_deleted")+"WHERE deleted = 1 LIMIT 1")
	return found != 0, err
}

// The rest of this file has the jobs that remove the rows of a deleted tenant.

const (
	// walkingStep is how many rows of all tenants one step reads, in a table that has no index by tenant.
	walkingStep = 20 * StepSize
	// deletingStep is about how many of those it removes at most.
	deletingStep = 5 * StepSize
)

func deleteEvents(t *Txn, job *Job) (bool, error) {
	if some, err := t.dropFanOuts(job.Subject); err != nil || some {
		return false, err
	}
	var seqs []stamp.Stamp
	err := t.Query(database.Collect(&seqs), "SELECT seq FROM events"+t.IndexedBy("events_by_tenant_type")+
		"WHERE tenant = $1 AND tenant <> 0 ORDER BY type, "+t.AsIndexed("seq")+" LIMIT $2", job.Subject, StepSize)
	if err != nil {
		return false, err
	}
	if len(seqs) == 0 {
		emptyTenant(t, job.Subject)
		t.AddJob(Job{Kind: jobDeleteStates, Subject: job.Subject})
		return true, nil
	}
	candidates, err := examine(t, seqs, 0)
	if err != nil {
		return false, err
	}
	seqs = seqs[:len(candidates)]
	deliveries, err := t.deliveriesOfEvents(seqs...)
	for _, d := range deliveries { // The rules end them first, which keeps their queues' counts true.
		if d.State == delivery.Sending {
			t.Rules.Abandon(d)
		} else if d.State.Queued() {
			t.Rules.Close(d)
		}
	}
	deleteRowsOf(t, database.Each(seqs))
	return false, err
}

func emptyTenant(t *Txn, tenant stamp.Stamp) {
	t.Exec("UPDATE endpoints SET id = '' WHERE tenant = $1", tenant)
	t.Exec("UPDATE tenants SET deleted = 2 WHERE ref = $1", tenant)
	t.Exec("DELETE FROM streams WHERE tenant = $1", tenant)
	t.Exec("DELETE FROM activity WHERE tenant = $1", tenant)
}

// deleteByID returns the step that walks a table in the order of its column id, and removes the tenant's rows. An index
// by tenant would spare the walk, but each event that sets a state, and each that retention removes, would pay for it
// with a write to one more page.
func deleteByID(table string, next JobKind) jobStep {
	return func(t *Txn, job *Job) (bool, error) {
		last, err := lastOfPage(&t.Reader, table, job.Name, walkingStep)
		if err != nil {
			return false, err
		}
		if last == "" {
			t.AddJob(Job{Kind: next, Subject: job.Subject})
			return true, nil
		}
		job.Name, err = deleteIDs(t, table, job, last)
		return false, err
	}
}

// deleteRemovedIDs spares the walk for a tenant of which retention has never removed an event.
func deleteRemovedIDs(t *Txn, job *Job) (bool, error) {
	var removed stamp.Stamp
	if err := t.Query(database.Into(&removed), "SELECT removed FROM tenants WHERE ref = $1", job.Subject); err != nil {
		return false, err
	}
	if removed != 0 {
		return deleteByID("removed_events", jobDeleteOrders)(t, job)
	}
	t.AddJob(Job{Kind: jobDeleteOrders, Subject: job.Subject})
	return true, nil
}

// deleteIDs removes the tenant's rows from the job's place up to an id, or about a step's worth if it has more. It
// returns the id up to which none is left.
func deleteIDs(t *Txn, table string, job *Job, last string) (reached string, err error) {
	var ids []string
	rows := " FROM " + table + " WHERE id > $1 AND id <= $2 AND tenant + 0 = $3"
	err = t.Query(database.Collect(&ids), "SELECT id"+rows+" ORDER BY id LIMIT $4", job.Name, last, job.Subject,
		deletingStep)
	if err != nil || len(ids) == 0 {
		return last, err
	}
	if len(ids) == deletingStep {
		last = ids[len(ids)-1]
	}
	if job.Kind == jobDeleteStates {
		t.Exec("DELETE FROM states WHERE seq IN (SELECT seq"+rows+")", job.Name, last, job.Subject)
	}
	t.Exec("DELETE"+rows, job.Name, last, job.Subject)
	t.Purge()
	return last, nil
}
