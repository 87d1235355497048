-- The figures for finance. A day's figures are its row here plus its lane's recent counts and batches.
CREATE TABLE usage_days (
    month             BIGINT NOT NULL, -- as in 202701
    tenant            BIGINT NOT NULL,
    day               BIGINT NOT NULL, -- as in 20270131
    accepted          BIGINT NOT NULL,
    pending           BIGINT NOT NULL,
    succeeded_at_once BIGINT NOT NULL,
    succeeded_later   BIGINT NOT NULL,
    failed            BIGINT NOT NULL,
    generation        BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (month, tenant, day{{if .Postgres}}, generation{{end}})
){{.Clustered}}{{if .Postgres}} WITH (fillfactor = 70){{end}};
ALTER TABLE lanes ADD COLUMN recent_usage {{.Bytes}} NOT NULL DEFAULT {{if .Postgres}}''{{else}}x''{{end}};

-- Counts that have outgrown a lane's row, until there are enough of them to be added to usage_days.
CREATE TABLE usage_batches (
    lane   BIGINT NOT NULL,
    number BIGINT NOT NULL,
    counts {{.Bytes}} NOT NULL,
    PRIMARY KEY (lane, number)
){{.Clustered}};
ALTER TABLE lanes ADD COLUMN usage_batch BIGINT NOT NULL DEFAULT 0; -- the number of its next one

-- The figure in which a delivery counts, as a delivery.Figure. Those of earlier releases count in none.
ALTER TABLE deliveries ADD COLUMN figure INTEGER NOT NULL DEFAULT 0;

-- The id that a deleted tenant had, under which its figures are still billed.
ALTER TABLE tenants ADD COLUMN former_id {{.Text}} NOT NULL DEFAULT '';
CREATE INDEX tenants_by_former_id ON tenants (former_id) WHERE former_id <> '';

-- The time before which figures are missing: the last write of an earlier release, or the end of a removed month.
CREATE TABLE usage_start (
    id {{.Serial}},
    at BIGINT NOT NULL
);
INSERT INTO usage_start (id, at) SELECT 0, (SELECT COALESCE(NULLIF(MAX(written_at), 0), MAX(last_stamp)) FROM lanes)
WHERE EXISTS (SELECT 1 FROM tenants);
