-- +goose Up
CREATE TABLE snapshots (
    id          TEXT PRIMARY KEY,
    digest      TEXT NOT NULL UNIQUE, -- its key
    repo        TEXT NOT NULL,
    owner_id    TEXT NOT NULL,
    environment TEXT NOT NULL,
    provider    TEXT NOT NULL,
    stage       TEXT NOT NULL,
    programs    TEXT NOT NULL, -- a digest of what hangar added to its images
    bytes       BIGINT NOT NULL,
    used_at     BIGINT NOT NULL
);
