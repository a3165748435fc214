-- +goose Up
CREATE TABLE environments (
    name       TEXT PRIMARY KEY,
    owner_id   TEXT NOT NULL REFERENCES people (id),
    by_admin   BOOLEAN NOT NULL,
    updated_at BIGINT NOT NULL,
    spec       TEXT NOT NULL,
    skills     TEXT NOT NULL
);
