-- A retraction's row stays for good, as its line of the audit log does.
CREATE TABLE retractions (
    ref             {{.Serial}},
    ahead           BIGINT NOT NULL,
    id              {{.Text}} NOT NULL UNIQUE,
    tenant          BIGINT NOT NULL, -- 0 for all
    tenant_id       {{.Text}} NOT NULL,
    type            {{.Text}} NOT NULL,
    ids             {{.Text}} NOT NULL, -- with spaces between them
    from_time       BIGINT NOT NULL,
    to_time         BIGINT NOT NULL,
    reason          {{.Text}} NOT NULL,
    events          BIGINT NOT NULL, -- as counted at the start
    tenants         BIGINT NOT NULL,
    retracted       BIGINT NOT NULL,
    states_restored BIGINT NOT NULL,
    states_removed  BIGINT NOT NULL
);

-- This is the ref of the retraction that has taken the event back, or 0. Such an event must never be sent again.
ALTER TABLE events ADD COLUMN retraction BIGINT NOT NULL DEFAULT 0;
CREATE INDEX events_by_retraction ON events (retraction {{if .Postgres}}, (seq + 0){{end}}) WHERE retraction <> 0;

-- These say which state a published snapshot has replaced: see formerState in the store.
ALTER TABLE events ADD COLUMN former_state BIGINT NOT NULL DEFAULT 0;
ALTER TABLE events ADD COLUMN former_version BIGINT NOT NULL DEFAULT 0;

-- By how much a retraction has raised the version above the one that a publisher's next must pass.
ALTER TABLE resources ADD COLUMN raised_by BIGINT NOT NULL DEFAULT 0;

-- This is 1 once a lease has ended without a result. No attempt is logged then, but the receiver may have the event.
ALTER TABLE deliveries ADD COLUMN lease_lost INTEGER NOT NULL DEFAULT 0;
