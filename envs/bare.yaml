# yaml-language-server: $schema=../schemas/environment.json
name: bare
description: Ubuntu 24.04 with git, gh, tmux, ripgrep, curl and make.
base: ubuntu:24.04
tools:
  apt: [ca-certificates, curl, gh, git, git-lfs, jq, less, make, openssh-client, procps, ripgrep, tmux, unzip, xz-utils]
env:
  LANG: C.UTF-8
