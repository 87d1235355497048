package store

import (
	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// These are the statements of a round, in about the order in which it runs them. Each is written out for
// both engines: SQLite runs its text once for each row, and PostgreSQL once for all, with an array for each
// argument. There, OFFSET 0 keeps a subquery apart, so that it walks its index once for each row of arguments.

const (
	laneColumns = "lane, schema_version, last_stamp, revision, written_at, ahead_from, ahead_until, fan_outs, owner, owned_until, " +
		"queues_revision, in_flight, recent_usage, usage_batch"
	endpointColumns = "e.ref, e.ahead, e.tenant, t.id, e.id, e.config, e.deleted_at"
	queueColumns    = `q.endpoint, q.waiting, q.head_at, q.next_attempt_at, q.wake_at, q.gone, q.failing_since,
		q.last_failure, q.report_at, q.throttle, q.alarmed, q.last_failed_at, q.failing_for`
	deliveryColumns = `d.event, d.endpoint, d.ahead, d.resource, d.size, d.state, d.reason, d.at, d.place, d.lease,
		d.afterwards, d.next_trigger, d.attempts, d.tries, d.last_status, d.repeats, d.retry_wait, d.figure`
)

// SQLite's one writer holds the whole file, so only PostgreSQL locks rows. It does so in one order, which rules
// deadlocks out.
var lockLanes = database.Bulk{
	SQLite: "SELECT " + laneColumns + " FROM lanes WHERE lane = ?",
	Postgres: `SELECT found.* FROM unnest($1::bigint[]) AS a(number), LATERAL (
		SELECT ` + laneColumns + " FROM lanes WHERE lane = a.number" + newest + " FOR UPDATE) found",
}

var selectLeased = database.Bulk{
	SQLite: "SELECT " + deliveryColumns + " FROM deliveries d WHERE d.event = ? AND d.endpoint = ? AND d.lease = ?",
	Postgres: `SELECT found.* FROM unnest($1::bigint[], $2::bigint[], $3::bigint[]) AS a(event, endpoint, lease),
		LATERAL (
		SELECT ` + deliveryColumns + ` FROM deliveries d WHERE d.event = a.event AND d.endpoint = a.endpoint
			AND d.lease = a.lease OFFSET 0) found`,
}

var selectValidKeys = database.Bulk{
	SQLite: "SELECT id, expires_at, used_at, ? FROM keys WHERE id = ? AND revoked_at = 0",
	Postgres: `SELECT found.*, a.home FROM unnest($1::bigint[], $2::text[]) AS a(home, id), LATERAL (
		SELECT k.id, k.expires_at, k.used_at FROM keys k WHERE k.id = a.id AND k.revoked_at = 0 OFFSET 0) found`,
}

var selectSourceRevisions = database.Bulk{
	SQLite:   "SELECT ref, revision FROM sources WHERE ref = ?",
	Postgres: "SELECT ref, revision FROM sources WHERE ref = ANY($1::bigint[])",
}

// tenantErasures is 1 if the tenant t has an erased payment.
const tenantErasures = "COALESCE((SELECT 1 FROM payments p WHERE p.tenant = t.ref AND p.erased = 1 LIMIT 1), 0)"

var selectTenants = database.Bulk{
	SQLite: "SELECT ref, id, revision, " + tenantErasures + ", " + tenantOrdersSince +
		" FROM tenants t WHERE id = ? AND env = ?",
	Postgres: `SELECT found.* FROM unnest($1::text[], $2::text[]) AS a(id, env), LATERAL (
		SELECT t.ref, t.id, t.revision, ` + tenantErasures + ", " + tenantOrdersSince + `
		FROM tenants t WHERE t.id = a.id AND t.env = a.env OFFSET 0) found`,
}

// This finds a tenant's endpoints, unless its revision is the one given.
var selectChangedEndpoints = database.Bulk{
	SQLite: "SELECT " + endpointColumns + ` FROM tenants t CROSS JOIN endpoints e INDEXED BY endpoints_live
		WHERE t.id = ? AND t.env = ? AND t.revision <> ? AND e.tenant = t.ref AND e.deleted_at = 0`,
	Postgres: `SELECT found.* FROM unnest($1::text[], $2::text[], $3::bigint[]) AS a(id, env, revision), LATERAL (
		SELECT ` + endpointColumns + ` FROM tenants t, endpoints e
		WHERE t.id = a.id AND t.env = a.env AND t.revision <> a.revision AND e.tenant = t.ref
		AND e.deleted_at = 0 OFFSET 0) found`,
}

var insertTenants = database.Bulk{
	SQLite: "INSERT INTO tenants (ref, ahead, env, id, removed) VALUES (?, ?, ?, ?, 0)",
	Postgres: `INSERT INTO tenants (ref, ahead, env, id, removed)
		SELECT *, 0 FROM unnest($1::bigint[], $2::bigint[], $3::text[], $4::text[])`,
}

// An id stays known after retention has removed its event.
var selectKnownEvents = database.Bulk{
	SQLite: `SELECT tenant, id, seq, ahead, digest, retraction FROM events INDEXED BY events_by_id
		WHERE id = $1 AND tenant = $2
		UNION ALL SELECT tenant, id, seq, ahead, digest, 0 FROM removed_events WHERE id = $1 AND tenant = $2`,
	Postgres: `SELECT found.* FROM unnest($1::text[], $2::bigint[]) AS a(id, tenant), LATERAL (
		SELECT e.tenant, e.id, e.seq, e.ahead, e.digest, e.retraction FROM events e
		WHERE e.id = a.id AND e.tenant = a.tenant
		UNION ALL SELECT r.tenant, r.id, r.seq, r.ahead, r.digest, 0 FROM removed_events r WHERE r.id = a.id
		AND r.tenant = a.tenant OFFSET 0) found`,
}

var selectFanningOut = database.Bulk{
	SQLite: "SELECT tenant FROM fan_outs WHERE tenant = ? LIMIT 1",
	Postgres: `SELECT found.* FROM unnest($1::bigint[]) AS a(tenant), LATERAL (
		SELECT f.tenant FROM fan_outs f WHERE f.tenant = a.tenant LIMIT 1) found`,
}

var selectSnapshots = database.Bulk{
	SQLite: `SELECT id, tenant, type, source_id, version, seq, ahead, numbered, row_seq, row_created_at, raised_by
		FROM resources WHERE id = ? AND tenant = ? AND type = ? AND source_id = ?`,
	Postgres: `SELECT found.* FROM unnest($1::text[], $2::bigint[], $3::text[], $4::text[])
		AS a(id, tenant, type, source_id), LATERAL (
		SELECT r.id, r.tenant, r.type, r.source_id, r.version, r.seq, r.ahead, r.numbered, r.row_seq, r.row_created_at,
		r.raised_by FROM resources r
		WHERE r.id = a.id AND r.tenant = a.tenant AND r.type = a.type AND r.source_id = a.source_id OFFSET 0) found`,
}

var selectWatchesByID = database.Bulk{
	SQLite: selectWatches + "WHERE source = ? AND payment_id = ?",
	Postgres: `SELECT found.* FROM unnest($1::bigint[], $2::text[]) AS a(source, id), LATERAL (
		` + selectWatches + `WHERE source = a.source AND payment_id = a.id OFFSET 0) found`,
}

var selectEndpointsByRef = database.Bulk{
	SQLite: "SELECT " + endpointColumns + " FROM endpoints e CROSS JOIN tenants t WHERE e.ref = ? AND t.ref = e.tenant",
	Postgres: `SELECT found.* FROM unnest($1::bigint[]) AS a(ref), LATERAL (
		SELECT ` + endpointColumns + ` FROM endpoints e, tenants t WHERE e.ref = a.ref
			AND t.ref = e.tenant OFFSET 0) found`,
}

// The attempts in flight are counted and not stored, so that a delivery that succeeds at once leaves its queue's row
// alone. A count that is given is taken as it is, unless it is negative.
var selectQueues = database.Bulk{
	SQLite: "SELECT " + queueColumns + ", " + queueIsHeld + `,
		CASE WHEN $2 >= 0 THEN $2 ELSE (SELECT COUNT(*) FROM deliveries d INDEXED BY deliveries_sending
			WHERE d.endpoint = q.endpoint AND d.state = 'sending') END
		FROM queues q WHERE q.endpoint = $1`,
	Postgres: `SELECT found.* FROM unnest($1::bigint[], $2::bigint[]) AS a(endpoint, in_flight), LATERAL (
		SELECT ` + queueColumns + ", " + queueIsHeld + `, CASE WHEN a.in_flight >= 0 THEN a.in_flight
			ELSE (SELECT COUNT(*) FROM deliveries d WHERE d.endpoint = q.endpoint AND d.state = 'sending') END
		FROM queues q WHERE q.endpoint = a.endpoint` + newest + ") found",
}

// isReconciled is webhook.IsReconciled as a condition on the event e.
const isReconciled = "e.type || '' IN ('" + webhook.TypeReconciled + "', '" + webhook.TypeOrderReconciled + "')"

// This finds the reconciled events that are the newest of their payment or order.
var selectEndless = database.Bulk{
	SQLite: `SELECT e.seq FROM events e CROSS JOIN resources r
		WHERE e.seq = ? AND ` + isReconciled + ` AND r.id = e.resource_id AND r.tenant = e.tenant AND r.seq = e.seq`,
	Postgres: `SELECT found.* FROM unnest($1::bigint[]) AS a(seq), LATERAL (SELECT e.seq
		FROM events e, resources r
		WHERE e.seq = a.seq AND ` + isReconciled + ` AND r.id = e.resource_id AND r.tenant = e.tenant
		AND r.seq = e.seq OFFSET 0) found`,
}

var insertAttempts = database.Bulk{
	SQLite: `INSERT INTO attempts (event, endpoint, number, triggered, url, started_at, duration, status_code, error,
		location, response, sealed_answer, layout) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
	Postgres: `INSERT INTO attempts (event, endpoint, number, triggered, url, started_at, duration, status_code, error,
		location, response, sealed_answer, layout) SELECT * FROM unnest($1::bigint[], $2::bigint[], $3::bigint[],
		$4::text[], $5::text[], $6::bigint[], $7::bigint[], $8::bigint[],
		$9::text[], $10::text[], $11::text[], $12::bytea[], $13::bigint[])`,
}

var insertEvents = database.Bulk{
	SQLite: "INSERT INTO events (seq, ahead, tenant, id, type, resource_id, source_id, digest, body, target, trace, " +
		"alias, former_state, former_version) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
	Postgres: `INSERT INTO events (seq, ahead, tenant, id, type, resource_id, source_id, digest, body, target, trace,
		alias, former_state, former_version)
		SELECT * FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::text[], $5::text[], $6::text[], $7::text[],
		$8::bytea[], $9::bytea[], $10::bytea[], $11::text[], $12::text[], $13::bigint[], $14::bigint[])`,
}

var insertFanOuts = database.Bulk{
	SQLite: "INSERT INTO fan_outs (tenant, event, ahead, resource, size, endpoints) VALUES (?, ?, ?, ?, ?, ?)",
	Postgres: `INSERT INTO fan_outs (tenant, event, ahead, resource, size, endpoints)
		SELECT * FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::text[], $5::bigint[], $6::bytea[])`,
}

var insertKeptEvents = database.Bulk{
	SQLite:   "INSERT INTO kept_events (seq, since) VALUES (?, ?)",
	Postgres: "INSERT INTO kept_events (seq, since) SELECT * FROM unnest($1::bigint[], $2::bigint[])",
}

var insertSnapshots = database.Bulk{
	SQLite: `INSERT INTO resources (version, seq, ahead, numbered, row_seq, row_created_at, id, tenant, type, source_id,
		detached) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)`,
	Postgres: `INSERT INTO resources (version, seq, ahead, numbered, row_seq, row_created_at, id, tenant, type,
		source_id, detached)
		SELECT *, 0 FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[], $5::bigint[], $6::bigint[],
		$7::text[], $8::bigint[], $9::text[], $10::text[])`,
}

var updateSnapshots = database.Bulk{
	SQLite: `UPDATE resources SET version = ?, seq = ?, ahead = ?, numbered = ?, row_seq = ?, row_created_at = ?,
		raised_by = 0 WHERE id = ? AND tenant = ? AND type = ? AND source_id = ?`,
	Postgres: `UPDATE resources r SET version = a.version, seq = a.seq, ahead = a.ahead, numbered = a.numbered,
		row_seq = a.row_seq, row_created_at = a.row_created_at, raised_by = 0
		FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[], $5::bigint[], $6::bigint[],
		$7::text[], $8::bigint[], $9::text[], $10::text[])
		AS a(version, seq, ahead, numbered, row_seq, row_created_at, id, tenant, type, source_id)
		WHERE r.id = a.id AND r.tenant = a.tenant AND r.type = a.type AND r.source_id = a.source_id`,
}

var deleteStates = database.Bulk{
	SQLite:   "DELETE FROM states WHERE seq = ?",
	Postgres: "DELETE FROM states WHERE seq = ANY($1::bigint[])",
}

var insertDeliveries = database.Bulk{
	SQLite: `INSERT INTO deliveries (state, reason, at, place, lease, afterwards, next_trigger, attempts, tries,
		last_status, repeats, retry_wait, figure, event, endpoint, ahead, resource, size)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
	Postgres: `INSERT INTO deliveries (state, reason, at, place, lease, afterwards, next_trigger, attempts, tries,
		last_status, repeats, retry_wait, figure, event, endpoint, ahead, resource, size)
		SELECT * FROM unnest($1::text[], $2::text[], $3::bigint[], $4::bigint[], $5::bigint[], $6::text[], $7::text[],
		$8::bigint[], $9::bigint[], $10::bigint[], $11::bigint[], $12::bigint[], $13::bigint[], $14::bigint[],
		$15::bigint[], $16::bigint[], $17::text[], $18::bigint[])`,
}

var updateDeliveries = database.Bulk{
	SQLite: `UPDATE deliveries SET state = ?, reason = ?, at = ?, place = ?, lease = ?, afterwards = ?,
		next_trigger = ?, attempts = ?, tries = ?, last_status = ?, repeats = ?, retry_wait = ?, figure = ?
		WHERE event = ? AND endpoint = ?`,
	Postgres: `UPDATE deliveries d SET state = a.state, reason = a.reason, at = a.at, place = a.place, lease = a.lease,
		afterwards = a.afterwards, next_trigger = a.next_trigger, attempts = a.attempts, tries = a.tries,
		last_status = a.last_status, repeats = a.repeats, retry_wait = a.retry_wait, figure = a.figure
		FROM unnest($1::text[], $2::text[], $3::bigint[], $4::bigint[], $5::bigint[], $6::text[], $7::text[],
		$8::bigint[], $9::bigint[], $10::bigint[], $11::bigint[], $12::bigint[], $13::bigint[], $14::bigint[],
		$15::bigint[])
		AS a(state, reason, at, place, lease, afterwards, next_trigger, attempts, tries, last_status, repeats,
		retry_wait, figure, event, endpoint)
		WHERE d.event = a.event AND d.endpoint = a.endpoint`,
}

var selectWaiting = database.Bulk{
	SQLite: "SELECT " + deliveryColumns + ` FROM deliveries d INDEXED BY deliveries_due
		WHERE d.endpoint = ? AND d.state = 'waiting' AND d.at >= ? ORDER BY d.at, d.event LIMIT ?`,
	Postgres: `SELECT found.* FROM unnest($1::bigint[], $2::bigint[], $3::bigint[]) AS a(endpoint, head_at, count),
		LATERAL (
		SELECT ` + deliveryColumns + ` FROM deliveries d
		WHERE d.endpoint = a.endpoint AND d.state = 'waiting' AND d.at >= a.head_at ORDER BY d.at, d.event
		LIMIT a.count) found`,
}

var selectFirstInOrder = database.Bulk{
	SQLite: "SELECT " + deliveryColumns + ` FROM deliveries d INDEXED BY deliveries_in_order
		WHERE d.endpoint = ? AND d.resource = ? AND d.state IN ('waiting', 'held') AND d.resource <> ''
		ORDER BY d.place LIMIT 1`,
	Postgres: `SELECT found.* FROM unnest($1::bigint[], $2::text[]) AS a(endpoint, resource), LATERAL (
		SELECT ` + deliveryColumns + ` FROM deliveries d
		WHERE d.endpoint = a.endpoint AND d.resource = a.resource AND d.state IN ('waiting', 'held')
		AND d.resource <> ''
		ORDER BY d.place LIMIT 1) found`,
}

// selectSending finds an endpoint's deliveries that are in flight. Its second argument is their number, so that
// PostgreSQL stops there and does not go on through the old row versions of attempts that have ended.
var selectSending = database.Bulk{
	SQLite: "SELECT " + deliveryColumns + ` FROM deliveries d INDEXED BY deliveries_sending
		WHERE d.endpoint = ? AND d.state = 'sending' LIMIT CAST(? AS bigint)`,
	Postgres: `SELECT found.* FROM unnest($1::bigint[], $2::bigint[]) AS a(endpoint, count), LATERAL (
		SELECT ` + deliveryColumns + ` FROM deliveries d
		WHERE d.endpoint = a.endpoint AND d.state = 'sending' ORDER BY d.lease DESC LIMIT a.count) found`,
}

var selectBodies = database.Bulk{
	SQLite:   "SELECT seq, id, body, target, trace FROM events WHERE seq = ?",
	Postgres: "SELECT seq, id, body, target, trace FROM events WHERE seq = ANY($1::bigint[])",
}

var selectFormats = database.Bulk{
	SQLite: "SELECT env, name, definition FROM formats WHERE env = ? AND name = ?",
	Postgres: `SELECT found.* FROM unnest($1::text[], $2::text[]) AS a(env, name), LATERAL (
		SELECT f.env, f.name, f.definition FROM formats f WHERE f.env = a.env AND f.name = a.name OFFSET 0) found`,
}

// On PostgreSQL a write that changes wake_at adds an entry to every index anyway, so it also raises the row's
// generation, which then costs nothing more.
var updateQueues = database.Bulk{
	SQLite: `UPDATE queues SET waiting = ?, head_at = ?, next_attempt_at = ?, wake_at = ?, gone = ?, failing_since = ?,
		last_failure = ?, report_at = ?, throttle = ?, alarmed = ?, last_failed_at = ?, failing_for = ?
		WHERE endpoint = ?`,
	Postgres: `UPDATE queues q SET waiting = a.waiting, head_at = a.head_at, next_attempt_at = a.next_attempt_at,
		wake_at = a.wake_at, gone = a.gone, failing_since = a.failing_since, last_failure = a.last_failure,
		report_at = a.report_at, throttle = a.throttle,
		alarmed = a.alarmed, last_failed_at = a.last_failed_at, failing_for = a.failing_for,
		generation = q.generation + CASE WHEN q.wake_at <> a.wake_at THEN 1 ELSE ` + generationIncrement + ` END
		FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[], $5::bigint[], $6::bigint[], $7::text[],
		$8::bigint[], $9::bigint[], $10::bigint[], $11::bigint[], $12::bigint[], $13::bigint[])
		AS a(waiting, head_at, next_attempt_at, wake_at, gone, failing_since, last_failure, report_at, throttle,
		alarmed, last_failed_at, failing_for, endpoint),
		LATERAL (SELECT ctid FROM queues WHERE endpoint = a.endpoint` + newest + ") found WHERE q.ctid = found.ctid",
}

var updateLanes = database.Bulk{
	SQLite: `UPDATE lanes SET last_stamp = ?, revision = ?, written_at = ?, ahead_from = ?, ahead_until = ?,
		fan_outs = ?, owner = ?, owned_until = ?, queues_revision = ?, in_flight = ?, recent_usage = ?,
		usage_batch = ? WHERE lane = ?`,
	Postgres: `UPDATE lanes l SET last_stamp = a.last_stamp, revision = a.revision, written_at = a.written_at,
		ahead_from = a.ahead_from, ahead_until = a.ahead_until, fan_outs = a.fan_outs, owner = a.owner,
		owned_until = a.owned_until, queues_revision = a.queues_revision,
		in_flight = a.in_flight, recent_usage = a.recent_usage, usage_batch = a.usage_batch,
		generation = l.generation + ` + generationIncrement + `
		FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[], $5::bigint[], $6::bigint[], $7::bigint[],
		$8::bigint[], $9::bigint[], $10::bytea[], $11::bytea[], $12::bigint[], $13::bigint[])
		AS a(last_stamp, revision, written_at, ahead_from, ahead_until, fan_outs, owner, owned_until,
		queues_revision, in_flight, recent_usage, usage_batch, lane),
		LATERAL (SELECT ctid FROM lanes WHERE lane = a.lane` + newest + ") found WHERE l.ctid = found.ctid",
}
