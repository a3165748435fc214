# Every field of a repo's file.
extends: node
tools:
  apt: [libpq-dev]
  mise: {go: 1.20}
install: |
  npm ci
  npm run build
start: npm run migrate
terminals:
  - name: web
    command: npm run dev
    cwd: apps/web
    port: "5173"
    env:
      GREETING: grüß dich
  - name: worker
    command: npm run worker
    ready: test -f /tmp/up
    autostart: no
    restart: on-failure
services:
  db:
    image: postgres:17
    port: 5432
    ready: pg_isready -h db
    env: {POSTGRES_DB: shop}
    command: docker-entrypoint.sh postgres
    args: [-c, fsync=off]
    volumes: [/data]
    files: {/seed.sql: db/seed.sql}
    cpus: 0.5
    memory_gb: 1
  stack: compose.yaml
ports: [3000, "8080", {port: 5173, name: Shop front}]
env: {DEBUG: true, V: 1.10, ZIP: 0123, DAY: 2026-01-02, EMPTY: ""}
verify: npm test
verify_reports: [reports/*.xml]
lockfiles: ["**/deps.lock"]
build_secrets: [NPM_TOKEN]
mocks:
  - {what: payments, how: a local stub, why: no test account}
heavy: true
profile: large
snapshot: false
