# yaml-language-server: $schema=../schemas/environment.json
name: go
description: bare with Go 1.26 and a C compiler.
extends: bare
tools:
  apt: [build-essential, pkg-config] # for cgo and the race detector
  mise: {go: "1.26"}
