# yaml-language-server: $schema=../schemas/environment.json
name: python
description: bare with Python 3.12, uv, ruff, pytest and a C compiler.
extends: bare
tools:
  apt: [build-essential, pkg-config] # for packages that have no wheel
  mise: {python: "3.12", uv: latest}
dependencies:
  pip: [ruff, pytest]
