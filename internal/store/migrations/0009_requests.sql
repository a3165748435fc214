-- +goose Up
CREATE TABLE requests (
    id              TEXT PRIMARY KEY,
    sandbox_id      TEXT NOT NULL REFERENCES sandboxes (id) ON DELETE CASCADE,
    run_id          TEXT NOT NULL, -- '' outside any run
    kind            TEXT NOT NULL,
    target          TEXT NOT NULL,
    why             TEXT NOT NULL,
    state           TEXT NOT NULL,
    created_at      BIGINT NOT NULL,
    decided_by      TEXT NOT NULL DEFAULT '',
    decided_at      BIGINT NOT NULL DEFAULT 0,
    credential      TEXT NOT NULL DEFAULT '',
    team_credential BOOLEAN NOT NULL DEFAULT FALSE,
    owed            BOOLEAN NOT NULL DEFAULT FALSE -- approved, and not yet known to have reached its sandbox
);
CREATE INDEX requests_by_sandbox ON requests (sandbox_id);
CREATE INDEX requests_by_time ON requests (created_at);
