name: shop
description: Node for the café's shop
base: node:24
env:
  CI: 1
  DROPPED: null
egress:
  mode: allowlist
  presets: [npm]
  allow:
    - https://API.example.com/
    - "*.example.org"
    - db.example.com:5432
resources:
  cpus: 1.5
  memory_mb: 512
  pids: 100
  disk_gb: 10
verify: npm test
tools:
  mise: {go: 1.20}
harnesses: [codex]
warm_pool: 0
