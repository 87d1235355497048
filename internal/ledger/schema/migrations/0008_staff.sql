{{/* The log of attempts, by when they began. Bit 61 of a stamp is its environment. */}}

CREATE INDEX attempts_by_time ON attempts ((event >> 61), started_at);
CREATE INDEX attempts_by_endpoint ON attempts ({{if .Postgres}}(endpoint + 0){{else}}endpoint{{end}}, started_at);
