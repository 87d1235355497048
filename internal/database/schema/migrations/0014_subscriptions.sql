-- This is the provider's id of the subscription that the payment belongs to, or empty.
ALTER TABLE payments ADD COLUMN subscription {{.Text}} NOT NULL DEFAULT '';

-- This is 1 for a payment of a subscription that does not begin it, and so does not count towards its order.
ALTER TABLE payments ADD COLUMN renewal INTEGER NOT NULL DEFAULT 0;

-- A state keeps these when retention removes its event: the event's type, and the status that its publisher gave, which
-- is sealed whenever the data is.
ALTER TABLE states ADD COLUMN event_type {{.Text}} NOT NULL DEFAULT '';
ALTER TABLE states ADD COLUMN status {{.Bytes}} NOT NULL DEFAULT {{if .Postgres}}''{{else}}X''{{end}};
