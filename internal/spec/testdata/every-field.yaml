name: everything
description: Sets every field but image, which cannot be beside base
extends: bare
base: debian:13
egress: {mode: allowlist, presets: [npm], allow: [api.example.com]}
resources: {cpus: 1.5, memory_mb: 512, pids: 100, disk_gb: 10}
install: make deps
start: make seed
terminals: [{name: web, command: make run, port: 3000}]
services: {db: {image: "postgres:17", port: 5432}}
ports: [3000]
env: {CI: "1", DROPPED: null}
verify: make test
verify_reports: [out/*.xml]
lockfiles: [deps.lock]
mocks: [{what: Stripe}]
snapshot: false
tools: {apt: [jq], mise: {go: "1.20", node: null}, script: touch /opt/ready}
dependencies: {pip: ["black[jupyter]>=24"], npm: ["@scope/tool@^1"], script: touch ~/ready}
files: {/etc/motd: hello, ~/.vimrc: set number, .config/a: ""}
skills: [skills/a, {name: b, git: "git@example.com:org/skills.git#x/y@v1"}]
skills_remove: [a]
repo: {url: org/repo, branch: release/1.x, setup: make, bake: true}
build_secrets: {GITHUB_TOKEN: gh}
harnesses: [pi, antigravity]
default_harness: pi
model: frontier
agent_config: {instructions: Be brief., files: {.config/b: x}}
computer: {resolution: 1280x800}
credentials: [gh]
credential_mode: direct
secrets: {SENTRY_TOKEN: sentry}
mcp:
  docs: {url: "https://example.com/mcp", headers: {X-Key: "${SENTRY_TOKEN}"}, trust: trusted}
  local: {command: mcp-server, args: [--stdio], env: {DEBUG: "1"}}
model_gateway: "on"
repo_mcp: true
plugins: [{name: a, path: plugins/a}, {name: b, git: "https://example.com/b", ref: v1}]
warm_pool: 1
sudo: true
runtime_class: runsc
heavy: true
profile: large
execution: docker
workspace: clone
allow_native: true
private_network: true
exclusive_resources: ["host-port:8000"]
test_resources: [aws, {provider: aws, name: stack, settings: {region: eu-west-1}}]
verified: true
