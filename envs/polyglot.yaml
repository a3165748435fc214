# yaml-language-server: $schema=../schemas/environment.json
name: polyglot
description: All of python, node and go.
extends: python
tools:
  apt: [python3]
  mise: {go: "1.26", node: "24"}
dependencies:
  npm: [pnpm, yarn]
