-- +goose Up
CREATE TABLE model_calls (
    id                 TEXT PRIMARY KEY,
    sandbox_id         TEXT NOT NULL,
    run_id             TEXT NOT NULL, -- empty outside a run
    tape_id            TEXT NOT NULL, -- empty unless it is recorded
    model              TEXT NOT NULL,
    state              TEXT NOT NULL,
    started_at         BIGINT NOT NULL,
    input_tokens       BIGINT NOT NULL,
    output_tokens      BIGINT NOT NULL,
    cache_read_tokens  BIGINT NOT NULL,
    cache_write_tokens BIGINT NOT NULL,
    cost_usd           DOUBLE PRECISION NOT NULL,
    untold_usd         DOUBLE PRECISION NOT NULL -- an estimate of what the provider did not get to tell
);
CREATE INDEX model_calls_by_sandbox ON model_calls (sandbox_id);
CREATE INDEX model_calls_by_run ON model_calls (run_id);

-- The head of each tape's chain. The tape itself is a file.
CREATE TABLE tapes (
    id           TEXT PRIMARY KEY,
    run_id       TEXT NOT NULL,
    sandbox_id   TEXT NOT NULL,
    sandbox_name TEXT NOT NULL,
    owner_id     TEXT NOT NULL REFERENCES people (id),
    started_at   BIGINT NOT NULL,
    written_at   BIGINT NOT NULL,
    lines        BIGINT NOT NULL,
    bytes        BIGINT NOT NULL,
    hash         TEXT NOT NULL,
    seal         TEXT NOT NULL
);

-- What each model policy last stood for.
CREATE TABLE model_choices (
    account TEXT NOT NULL,
    policy  TEXT NOT NULL,
    model   TEXT NOT NULL,
    PRIMARY KEY (account, policy)
);
