{{/* Orders, and more ways to list payments. No table is rewritten, and a tenant without orders pays nothing for them. */}}

-- An application that shares the schema is likely to have a table called orders.
CREATE TABLE tenant_orders (
    reference  {{.Text}} NOT NULL,
    tenant     BIGINT NOT NULL,
    seq        BIGINT NOT NULL,    -- drawn when it was first put
    created_at BIGINT NOT NULL,
    changed_at BIGINT NOT NULL,
    version    BIGINT NOT NULL,
    announced  INTEGER NOT NULL,   -- 1 if an event was sent for this version
    live       INTEGER NOT NULL,   -- 1 once it has had a payment that was not merely imported
    state      {{.Text}} NOT NULL,
    amount     BIGINT NOT NULL,
    currency   {{.Text}} NOT NULL,
    paid       BIGINT NOT NULL,
    refunded   BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,    -- 0 if it never expires
    payments   {{.Text}} NOT NULL, -- JSON, of those that it lists
    PRIMARY KEY (reference, tenant)
){{.Clustered}};
CREATE INDEX orders_by_seq ON tenant_orders (tenant, seq) WHERE seq > 0;
CREATE INDEX orders_by_state ON tenant_orders (tenant, state, seq) WHERE state <> '';
CREATE INDEX orders_expiring ON tenant_orders (expires_at) WHERE state = 'open' AND expires_at > 0;

-- Money that does not fit an order. The transaction that mends it deletes its row.
CREATE TABLE misfits (
    tenant       BIGINT NOT NULL,
    reference    {{.Text}} NOT NULL,
    kind         {{.Text}} NOT NULL, -- of problem
    payment      {{.Text}} NOT NULL, -- the source and the id of a payment without an order, or ''
    extent       BIGINT NOT NULL,    -- an acknowledgement holds until this grows
    since        BIGINT NOT NULL,
    acknowledged INTEGER NOT NULL,
    PRIMARY KEY (tenant, reference, kind, payment)
){{.Clustered}};
CREATE INDEX misfits_open ON misfits (tenant, kind, since) WHERE acknowledged = 0;

-- These two hold few of the payments. The second has those whose stamp is over a second later than their last change,
-- which a search by time cannot find by their stamps. A stamp's time is in its bits 4 to 60.
CREATE INDEX payments_partly_refunded ON payments (tenant, seq) WHERE refunded > 0 AND state || '' = 'paid';
CREATE INDEX payments_stamped_late ON payments (tenant, changed_at)
WHERE seq % 2305843009213693952 / 16 - changed_at > 1000000;

-- When each source last accepted a webhook. The events cannot tell, since catch-up stores them too. It is not a column
-- of sources, whose rows every webhook reads and which would then have many old versions on PostgreSQL.
CREATE TABLE last_webhooks (
    source      {{.Serial}},
    accepted_at BIGINT NOT NULL
);
