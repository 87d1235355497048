{{/* Data keys, encrypted events, erasure and traces. No large table is rewritten. */}}

ALTER TABLE events ADD COLUMN trace {{.Text}} NOT NULL DEFAULT ''; -- the traceparent of its publish

-- If the answer is encrypted, this has its location and its response, and those columns are empty.
ALTER TABLE attempts ADD COLUMN sealed_answer {{.Bytes}} NOT NULL DEFAULT {{if .Postgres}}''{{else}}X''{{end}};

-- A deleted tenant has an id that nobody can ask for, until a job has removed its rows.
ALTER TABLE tenants ADD COLUMN deleted INTEGER NOT NULL DEFAULT 0;
CREATE INDEX tenants_deleted ON tenants (ref) WHERE deleted = 1;
