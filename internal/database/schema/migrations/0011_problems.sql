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
