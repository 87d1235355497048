-- The server's own certificate for HTTPS, with the account that orders it and the order in progress.
CREATE TABLE server_certificates (
    name     {{.Text}} PRIMARY KEY, -- the domain and the authority's directory
    revision BIGINT NOT NULL,
    sealed   {{.Bytes}} NOT NULL
);
