package store

import (
	"cmp"
	"slices"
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
	var resources []string
	err = t.QueryEach(database.Collect(&resources),
		"SELECT resource_id FROM events WHERE seq = $1 AND resource_id || '' <> ''", database.Each(seqs))
	if err != nil {
		return false, err
	}
	deleteResources(t, job.Subject, resources) // No index by tenant has these, so they could not be found afterwards.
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

// deleteResources removes the tenant's resources with some ids, and their states.
func deleteResources(t *Txn, tenant stamp.Stamp, ids []string) {
	slices.Sort(ids)
	keys := database.Each(slices.Compact(ids)).With(tenant)
	t.ExecEach("DELETE FROM states WHERE seq IN (SELECT seq FROM resources WHERE id = $1 AND tenant = $2)", keys)
	t.ExecEach("DELETE FROM resources WHERE id = $1 AND tenant = $2", keys)
}

// deleteKeptStates removes the resources that have not gone with their events.
func deleteKeptStates(t *Txn, job *Job) (bool, error) {
	var seqs []stamp.Stamp
	var ids []string
	err := cmp.Or(
		t.Query(func(row database.Row) error {
			var seq stamp.Stamp
			var id string
			err := row.Scan(&seq, &id)
			seqs, ids = append(seqs, seq), append(ids, id)
			return err
		}, "SELECT seq, resource_id FROM states"+t.IndexedBy("states_by_tenant")+
			"WHERE tenant = $1 AND tenant <> 0 LIMIT $2", job.Subject, StepSize),
		t.Query(database.Collect(&ids), "SELECT id FROM resources"+t.IndexedBy("resources_detached")+
			"WHERE tenant = $1 AND detached = 1 LIMIT $2", job.Subject, StepSize))
	t.apply(deleteStates, database.Each(seqs))
	deleteResources(t, job.Subject, ids)
	return endDeletingStep(t, job, len(ids), jobDeletePayments), err
}

func deletePayments(t *Txn, job *Job) (bool, error) {
	var ids []string
	err := cmp.Or(
		t.Query(database.Collect(&ids), "SELECT id FROM payments"+t.IndexedBy("payments_by_change")+
			"WHERE tenant = $1 AND seq > 0 ORDER BY seq LIMIT $2", job.Subject, StepSize),
		t.Query(database.Collect(&ids), "SELECT id FROM payments"+t.IndexedBy("payments_unlisted")+
			"WHERE tenant = $1 AND seq = 0 LIMIT $2", job.Subject, StepSize))
	t.ExecEach("DELETE FROM payments WHERE id = $1 AND tenant = $2", database.Each(ids).With(job.Subject))
	return endDeletingStep(t, job, len(ids), jobDeleteIDs), err
}

func deleteRemovedIDs(t *Txn, job *Job) (bool, error) {
	var seqs []stamp.Stamp
	err := t.Query(database.Collect(&seqs), "SELECT seq FROM removed_events"+t.IndexedBy("removed_events_by_id")+
		"WHERE tenant = $1 ORDER BY id LIMIT $2", job.Subject, StepSize)
	t.ExecEach("DELETE FROM removed_events WHERE seq = $1", database.Each(seqs))
	return endDeletingStep(t, job, len(seqs), jobDeleteOrders), err
}

// endDeletingStep reports whether a step that has found so many rows was its job's last, and then starts the next job.
func endDeletingStep(t *Txn, job *Job, found int, next JobKind) (done bool) {
	if found > 0 {
		t.Purge()
	}
	if done = found < StepSize; done {
		t.AddJob(Job{Kind: next, Subject: job.Subject})
	}
	return done
}
