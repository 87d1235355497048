-- This is the provider's id of the subscription that the payment belongs to, or empty.
ALTER TABLE payments ADD COLUMN subscription {{.Text}} NOT NULL DEFAULT '';

-- This is 1 for a payment of a subscription that does not begin it, and so does not count towards its order.
ALTER TABLE payments ADD COLUMN renewal INTEGER NOT NULL DEFAULT 0;
