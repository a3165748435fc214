-- +goose Up
-- A run goes with its sandbox's row. Its number counts from 1 in that sandbox.
CREATE TABLE runs (
    id              TEXT PRIMARY KEY,
    sandbox_id      TEXT NOT NULL REFERENCES sandboxes (id) ON DELETE CASCADE,
    number          BIGINT NOT NULL,
    idempotency_key TEXT NOT NULL,
    harness         TEXT NOT NULL,
    conversation    TEXT NOT NULL,
    state           TEXT NOT NULL,
    started_at      BIGINT NOT NULL,
    document        TEXT NOT NULL,
    UNIQUE (sandbox_id, number)
);
CREATE UNIQUE INDEX runs_one_at_a_time ON runs (sandbox_id) WHERE state = 'running';
CREATE INDEX runs_by_time ON runs (started_at);

CREATE TABLE run_events (
    run_id   TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    seq      BIGINT NOT NULL,
    document TEXT NOT NULL,
    PRIMARY KEY (run_id, seq)
);
