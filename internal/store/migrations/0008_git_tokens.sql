-- +goose Up
ALTER TABLE credentials ADD COLUMN host TEXT NOT NULL DEFAULT '';     -- the only one that a git token is sent to
ALTER TABLE credentials ADD COLUMN username TEXT NOT NULL DEFAULT '';
UPDATE credentials SET host = 'github.com' WHERE kind = 'git_token';
