{{/* What the list of problems needs beside the state that is stored anyway. No large table is rewritten. */}}

-- Something has gone wrong that only a search of large tables could find again, or that only one node has seen.
CREATE TABLE mishaps (
    subject     BIGINT NOT NULL,    -- an endpoint, a source, a tenant, or the first stamp of an environment
    kind        {{.Text}} NOT NULL,
    name        {{.Text}} NOT NULL, -- tells a subject's mishaps of one kind apart
    verdict     {{.Text}} NOT NULL, -- the kind of problem that it is, 'harmless', or '' until it has been judged
    since       BIGINT NOT NULL,
    last_at     BIGINT NOT NULL,
    first_event BIGINT NOT NULL,    -- no earlier event is concerned
    detail      {{.Text}} NOT NULL,
    PRIMARY KEY (subject, kind, name)
){{.Clustered}};
CREATE INDEX mishaps_open ON mishaps (verdict, subject) WHERE verdict <> 'harmless';

-- What earlier releases have failed to deliver, or have sent to no endpoint, is still missing.
INSERT INTO mishaps SELECT endpoint, 'failed', '', 'deliveries_failed', MIN(at), 0, MIN(event), '' FROM deliveries
WHERE state = 'failed' AND state <> 'sending' AND state <> 'succeeded' GROUP BY endpoint;
INSERT INTO mishaps SELECT DISTINCT tenant, 'unrouted', ' payment.reconciled', 'payments_unheard', 0, 0, 0, '' FROM sources;

-- This finds the endpoints that have missed something. Its last condition keeps other queries from choosing it.
CREATE INDEX deliveries_failed ON deliveries (endpoint) WHERE state = 'failed' AND endpoint <> 0;

-- These follow from an endpoint's sealed settings, so a job fills them in for the endpoints that exist.
ALTER TABLE endpoints ADD COLUMN tls_expires_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE endpoints ADD COLUMN only_reconciled INTEGER NOT NULL DEFAULT 0; -- 1 if it takes no provider's own webhooks
CREATE INDEX endpoints_with_tls ON endpoints (tls_expires_at) WHERE tls_expires_at > 0;
CREATE INDEX endpoints_only_reconciled ON endpoints (tenant) WHERE only_reconciled = 1;
DELETE FROM jobs WHERE kind = 'note_disabled';
INSERT INTO jobs SELECT 4, 'describe_endpoints', 0, 0, 0, 0, 0, 0, 0, '', 0, 0, 0 WHERE EXISTS (SELECT 1 FROM endpoints);

-- The row 'chat' is what the nodes have told the operator's chat. The row 'heartbeat' is only written, to prove a commit.
CREATE TABLE alerts (
    name     {{.Text}} PRIMARY KEY,
    revision BIGINT NOT NULL,
    memory   {{.Text}} NOT NULL -- JSON with the ids and kinds of problems, and no text of users
);

-- What the console's first steps have seen happen. A row names no tenant, and stays for good.
CREATE TABLE milestones (
    name {{.Text}} PRIMARY KEY
);

-- The rest lets the deletion of a tenant find its rows without reading those of others, and gives the acceptance of an
-- event no further index to write. A resource is found through the event that is its state, or through its row in
-- states, which is why that names it. Rows of earlier releases have 0 and ''.
ALTER TABLE states ADD COLUMN tenant BIGINT NOT NULL DEFAULT 0;
ALTER TABLE states ADD COLUMN resource_id {{.Text}} NOT NULL DEFAULT '';
CREATE INDEX states_by_tenant ON states (tenant) WHERE tenant <> 0;

-- This is 1 if neither may lead to the resource, because its state has once been removed or retracted, or because an
-- earlier release has stored it.
ALTER TABLE resources ADD COLUMN detached INTEGER NOT NULL DEFAULT 1;
CREATE INDEX resources_detached ON resources (tenant) WHERE detached = 1;

-- This has the rows that payments_by_change leaves out.
CREATE INDEX payments_unlisted ON payments (tenant) WHERE seq = 0;

-- No query looks for the id of a removed event without its tenant.
DROP INDEX removed_events_by_id;
CREATE UNIQUE INDEX removed_events_by_id ON removed_events (tenant, id);
{{if .Postgres}}
-- The condition keeps this index to the queries that repeat it. Until a new database has statistics, PostgreSQL would
-- otherwise look for one payment's watch by reading all those of its source.
DROP INDEX watches_by_seq;
CREATE INDEX watches_by_seq ON watches (source, seq) WHERE seq <> 0;
{{end}}
