-- Portable SQL only: the same files must run on PostgreSQL. Times are Unix milliseconds.

-- +goose Up
CREATE TABLE installation (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE people (
    id         TEXT PRIMARY KEY,
    name       TEXT NOT NULL UNIQUE,
    role       TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE TABLE tokens (
    hash       TEXT PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    person_id  TEXT NOT NULL REFERENCES people (id),
    name       TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    UNIQUE (person_id, name)
);

CREATE TABLE audit (
    id     TEXT PRIMARY KEY,
    at     BIGINT NOT NULL,
    actor  TEXT NOT NULL,
    action TEXT NOT NULL,
    target TEXT NOT NULL,
    detail TEXT NOT NULL
);
CREATE INDEX audit_by_time ON audit (at);

CREATE TABLE sandboxes (
    id         TEXT PRIMARY KEY,
    name       TEXT NOT NULL,
    owner_id   TEXT NOT NULL REFERENCES people (id),
    state      TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    document   TEXT NOT NULL
);
CREATE UNIQUE INDEX sandboxes_one_live_name ON sandboxes (owner_id, name) WHERE state <> 'removed';
CREATE INDEX sandboxes_by_name ON sandboxes (name);
CREATE INDEX sandboxes_by_expiry ON sandboxes (expires_at);

CREATE TABLE effects (
    kind         TEXT NOT NULL,
    id           TEXT NOT NULL,
    installation TEXT NOT NULL,
    holder       TEXT NOT NULL,
    state        TEXT NOT NULL,
    reason       TEXT NOT NULL,
    created_at   BIGINT NOT NULL,
    PRIMARY KEY (kind, id)
);
CREATE INDEX effects_by_holder ON effects (holder);

CREATE TABLE leases (
    name       TEXT PRIMARY KEY,
    holder     TEXT NOT NULL,
    number     BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
