-- +goose Up
CREATE TABLE credentials (
    id         TEXT PRIMARY KEY,
    name       TEXT NOT NULL,
    owner_id   TEXT REFERENCES people (id), -- NULL for the team's
    kind       TEXT NOT NULL,
    harness    TEXT NOT NULL,
    key_id     TEXT NOT NULL,
    sealed     TEXT NOT NULL, -- base64, as the two databases share no binary type
    updated_at BIGINT NOT NULL
);
CREATE UNIQUE INDEX credentials_one_name ON credentials (name, COALESCE(owner_id, ''));

CREATE TABLE credential_grants (
    credential_id TEXT NOT NULL REFERENCES credentials (id) ON DELETE CASCADE,
    person_id     TEXT NOT NULL REFERENCES people (id) ON DELETE CASCADE,
    PRIMARY KEY (credential_id, person_id)
);

CREATE TABLE repo_policies (
    repo     TEXT PRIMARY KEY,
    document TEXT NOT NULL
);
