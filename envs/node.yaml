# yaml-language-server: $schema=../schemas/environment.json
name: node
description: bare with Node 24, npm, pnpm, yarn and a C compiler.
extends: bare
tools:
  apt: [build-essential, pkg-config, python3] # for node-gyp
  mise: {node: "24"}
dependencies:
  npm: [pnpm, yarn]
