package store

import (
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/micros"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
)

// JobKind says what a job does. jobSteps has the function for each kind.
type JobKind string

// The kinds of job, by their subject.
const (
	// An endpoint:
	jobRecover       JobKind = "recover"        // sends again what it has missed
	jobCloseEndpoint JobKind = "close_endpoint" // fails what waits for it, once it is disabled or deleted
	jobReleaseHeld   JobKind = "release_held"   // frees what is held, once it is no longer ordered
	jobRewindQueue   JobKind = "rewind_queue"   // moves its due times back with the clock
	jobHastenBacklog JobKind = "hasten_backlog" // makes its retries due, once it has recovered from an alarm

	// A source:
	jobDeleteWatches JobKind = "delete_watches"  // removes its watches, once it is deleted
	jobLookUpOpen    JobKind = "look_up_open"    // makes its open payments' lookups due
	jobLookUpFailing JobKind = "look_up_failing" // makes its failing lookups due, once its settings have changed
	jobResendPayment JobKind = "resend_payment"  // sends again what has not been delivered about one payment
	jobSearchOrders  JobKind = "search_orders"   // makes it search for the payments of recent orders that lack money
	jobRewindSource  JobKind = "rewind_source"   // moves its due times back with the clock

	// This looks up the payments of its webhooks that no lookup has followed.
	jobLookUpUnsettled JobKind = "look_up_unsettled"

	// A tenant:
	jobFinishFanOut  JobKind = "finish_fan_out" // makes the deliveries of its events that have none yet
	jobEraseResource JobKind = "erase_resource" // erases the state and the events of one of its resources

	// A deleted tenant. Each of these starts the next:
	jobDeleteEvents   JobKind = "delete_events"   // removes its events, with their deliveries and attempts
	jobDeleteStates   JobKind = "delete_states"   // removes its resources
	jobDeletePayments JobKind = "delete_payments" // removes its payments
	jobDeleteOrders   JobKind = "delete_orders"   // removes its orders and their problems
	jobDeleteIDs      JobKind = "delete_ids"      // removes the ids that retention has kept

	// A lane:
	jobRewindQueues  JobKind = "rewind_queues"  // starts RewindQueue for each of its endpoints
	jobRewindSources JobKind = "rewind_sources" // starts RewindSource for each of its sources
	jobExpireEvents  JobKind = "expire_events"  // removes events that are older than the retention period
	// This makes every node read its keys anew, once an operator's has been revoked.
	jobForgetKeys    JobKind = "forget_keys"
	jobExpireWatches JobKind = "expire_watches" // removes watches that ended more than that period ago
	jobForgetOld     JobKind = "forget_old"     // removes old ids, sessions and counts

	jobRetract JobKind = "retract" // takes back its events that a retraction matches

	jobFollowHold JobKind = "follow_hold" // puts its queues to sleep or wakes them, once a hold is placed or lifted

	jobResealEndpoints JobKind = "reseal_endpoints" // puts its endpoints' settings under the newest data key
	jobResealSources   JobKind = "reseal_sources"   // does the same for its sources
)

// Job is work that is too long for one transaction. It is stored, so that any node can go on with it.
type Job struct {
	Ref  stamp.Stamp
	Kind JobKind
	// Subject is what the job works on. Each step holds its lane, and no other.
	Subject stamp.Stamp
	// Rows are the stamps that the job has yet to reach.
	Rows stamp.Span
	// Times narrows those rows by their time. Its bounds are times written as stamps, as by stamp.At.
	Times     stamp.Span
	Remaining int           // deliveries that a recovery has yet to reach, which its endpoint shows
	Shift     time.Duration // by which the clock has stepped back
	Name      string        // the resource that it is about, the id that it has reached, or what a recovery includes
	// ByTenant is set if only the tenant's own keys have asked for the job. It then skips the deliveries that have had
	// too many attempts: see mayResend.
	ByTenant bool
}

// jobs returns the stored jobs that meet a condition.
func (r *Reader) jobs(condition string, args ...any) (jobs []Job, err error) {
	err = r.Query(func(row database.Row) error {
		var job Job
		var shift, byTenant int64
		err := row.Scan(&job.Ref, &job.Kind, &job.Subject, &job.Rows.Low, &job.Rows.High, &job.Times.Low,
			&job.Times.High, &job.Remaining, &shift, &job.Name, &byTenant)
		job.Shift, job.ByTenant = micros.Duration(shift), byTenant == 1
		jobs = append(jobs, job)
		return err
	}, `SELECT ref, kind, subject, next_row, end_row, from_time, to_time, remaining, shift, name, by_tenant
		FROM jobs WHERE `+condition, args...)
	return jobs, err
}

// merged returns a job that does the work of this one and of the stored ones that overlap it, and the refs of those.
func (r *Reader) merged(job Job) (_ Job, overlapping []stamp.Stamp, err error) {
	stored, err := r.jobs(`subject = $1 AND kind = $2 AND name = $3
		AND next_row <= $5 AND end_row >= $4 AND from_time <= $7 AND to_time >= $6 ORDER BY ref`,
		job.Subject, job.Kind, job.Name, job.Rows.Low, job.Rows.High, job.Times.Low, job.Times.High)
	both := func(a, b stamp.Span) stamp.Span { return stamp.Span{Low: min(a.Low, b.Low), High: max(a.High, b.High)} }
	for _, other := range stored {
		job.Rows, job.Times = both(job.Rows, other.Rows), both(job.Times, other.Times)
		job.Remaining, job.ByTenant = max(job.Remaining, other.Remaining), job.ByTenant && other.ByTenant
		overlapping = append(overlapping, other.Ref)
	}
	return job, overlapping, err
}

// mergeJob makes one of a job and the stored ones that overlap it, if there are any, so that repeating a request does
// not multiply the work. The oldest keeps its place in the line. The transaction must hold the subject's lane.
func (t *Txn) mergeJob(job Job) (merged bool, err error) {
	job, overlapping, err := t.merged(job)
	if err != nil || len(overlapping) == 0 {
		return false, err
	}
	t.Exec(`UPDATE jobs SET next_row = $2, end_row = $3, from_time = $4, to_time = $5, remaining = $6, by_tenant = $7
		WHERE ref = $1`, overlapping[0], job.Rows.Low, job.Rows.High, job.Times.Low, job.Times.High,
		job.Remaining, oneIf(job.ByTenant))
	t.ExecEach("DELETE FROM jobs WHERE ref = $1", database.Each(overlapping[1:]))
	return true, nil
}

// addOrMergeJob merges a job into the stored ones that overlap it, or stores it if none does.
func (t *Txn) addOrMergeJob(job Job) error {
	merged, err := t.mergeJob(job)
	if err == nil && !merged {
		t.AddJob(job)
	}
	return err
}

const insertJob = `INSERT INTO jobs (ref, kind, subject, next_row, end_row, from_time, to_time, remaining, shift, name,
	by_tenant, owner, leased_until)
	SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, 0, 0`

// AddJob stores a job. Its subject can be in a lane that the transaction does not hold.
func (t *Txn) AddJob(job Job) { t.addJob(insertJob, job) }

// ensureJob stores a job, unless its subject has one of that kind. The transaction must hold the subject's lane.
func (t *Txn) ensureJob(job Job) {
	t.addJob(insertJob+" WHERE NOT EXISTS (SELECT 1 FROM jobs j WHERE j.subject = $3 AND j.kind = $2)", job)
}

func (t *Txn) addJob(statement string, job Job) {
	ref := t.newStamp(stamp.Stamp(t.held.numbers()[0]))
	t.Exec(statement, ref, job.Kind, job.Subject, job.Rows.Low, job.Rows.High, job.Times.Low, job.Times.High,
		job.Remaining, job.Shift.Microseconds(), job.Name, oneIf(job.ByTenant))
}
