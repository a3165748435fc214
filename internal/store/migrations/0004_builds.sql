-- +goose Up
-- A line is the builds of one repo, owner, environment and provider. The owner is
-- empty for builds that all who can read the repo share.
CREATE TABLE builds (
    id          TEXT PRIMARY KEY,
    repo        TEXT NOT NULL,
    owner_id    TEXT NOT NULL,
    environment TEXT NOT NULL,
    provider    TEXT NOT NULL,
    version     BIGINT NOT NULL,
    state       TEXT NOT NULL,
    active      BOOLEAN NOT NULL,
    pinned      BOOLEAN NOT NULL,
    document    TEXT NOT NULL,
    UNIQUE (repo, owner_id, environment, provider, version)
);

-- Apart from the sandbox's row, which is written at every command.
CREATE TABLE sandbox_recipes (
    sandbox_id TEXT PRIMARY KEY,
    document   TEXT NOT NULL
);
