ALTER TABLE keys ADD COLUMN expires_at BIGINT NOT NULL DEFAULT 0; -- 0 if it never does
-- These two lag by up to a minute, so that a busy key is seldom written.
ALTER TABLE keys ADD COLUMN used_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE keys ADD COLUMN refused_at BIGINT NOT NULL DEFAULT 0; -- when it was last sent after its expiry
CREATE INDEX keys_expiring ON keys (expires_at) WHERE expires_at > 0;
CREATE INDEX keys_refused ON keys (refused_at) WHERE refused_at > 0;
