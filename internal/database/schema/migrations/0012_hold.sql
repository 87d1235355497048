-- The latest hold of each environment that has had one.
CREATE TABLE holds (
    env       {{.Serial}},        -- the environment's lowest stamp
    since     BIGINT NOT NULL,
    lifted_at BIGINT NOT NULL,    -- 0 while it stands
    reason    {{.Text}} NOT NULL,
    at_start  INTEGER NOT NULL    -- 1 if a server has started with --hold since it was placed
);
