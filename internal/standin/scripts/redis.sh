#!/bin/bash
# Starts Redis as Docker's official image does.
set -e

[[ $1 != -* && $1 != *.conf ]] || set -- redis-server "$@"
if [[ $1 == redis-server && $UID == 0 ]]; then
  chown -R redis .
  exec setpriv --reuid redis --regid redis --init-groups "$0" "$@"
fi
umask 0077
exec "$@"
