# yaml-language-server: $schema=../../../schemas/repo-file.json

# Each runs beside the sandbox, and answers at its name.
services:
  db:
    image: postgres:17
    env: {POSTGRES_PASSWORD: dev}
  cache:
    image: redis:8

env:
  DATABASE_URL: postgres://postgres:dev@db/postgres
  REDIS_URL: redis://cache

# Runs once for each lockfile.
install: npm ci

# Runs once for each new database, as soon as the services answer.
start: node api/migrate.js

# Kept running. The sandbox is ready when both ports answer.
terminals:
  - {name: api, command: node --watch api/server.js, port: 3000}
  - {name: web, command: node_modules/.bin/vite, port: 5173}

ports: [5173]

# The check that proves a change.
verify: npm test
