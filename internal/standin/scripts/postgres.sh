#!/bin/bash
# Starts Postgres as Docker's official image does.
set -e
shopt -s nullglob
refuse() {
  echo "Error: $*" >&2
  exit 1
}

[[ $1 != -* ]] || set -- postgres "$@"
[[ $1 == postgres ]] || exec "$@"

mkdir -p "$PGDATA"
chmod 00700 "$PGDATA" || true
mkdir -p /var/run/postgresql && chmod 03775 /var/run/postgresql || true
if ((UID == 0)); then
  chown -R postgres "$PGDATA" /var/run/postgresql
  exec setpriv --reuid postgres --regid postgres --init-groups "$0" "$@"
fi
[[ ! -s $PGDATA/PG_VERSION ]] || exec "$@"

[[ $POSTGRES_PASSWORD || $POSTGRES_HOST_AUTH_METHOD == trust ]] ||
  refuse "Database is uninitialized and superuser password is not specified. Set POSTGRES_PASSWORD."
if [[ $PGDATA == /var/lib/postgresql/18/docker ]]; then
  for old in /var/lib/postgresql{,/data,/*/docker}; do
    [[ ! -s $old/PG_VERSION ]] || refuse "in 18+, data belongs in $PGDATA, but there is some in $old"
  done
  ! mountpoint -q /var/lib/postgresql/data ||
    refuse "in 18+, data belongs in $PGDATA, but there is an unused mount at /var/lib/postgresql/data"
fi

export POSTGRES_USER=${POSTGRES_USER:-postgres}
export POSTGRES_DB=${POSTGRES_DB:-$POSTGRES_USER}
(
  # initdb insists on a name for its uid.
  if ! getent passwd $UID >/dev/null; then
    NSS_WRAPPER_PASSWD=$(mktemp)
    echo "postgres:x:$UID:$(id -g)::$PGDATA:/bin/false" >"$NSS_WRAPPER_PASSWD"
    export LD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_PASSWD NSS_WRAPPER_GROUP=/etc/group
  fi
  initdb --username "$POSTGRES_USER" --pwfile <(echo "$POSTGRES_PASSWORD") $POSTGRES_INITDB_ARGS
)
echo "host all all all ${POSTGRES_HOST_AUTH_METHOD:-scram-sha-256}" >>"$PGDATA/pg_hba.conf"

# The setup's server listens on its socket alone.
pg_ctl --wait --options "$(printf '%q ' "${@:2}" -c listen_addresses=)" start
sql() { PGHOST='' psql --no-psqlrc --set ON_ERROR_STOP=1 --username "$POSTGRES_USER" --dbname "$POSTGRES_DB" "$@"; }
[[ $POSTGRES_DB == postgres ]] || sql --dbname postgres --command "create database \"$POSTGRES_DB\""
for file in /docker-entrypoint-initdb.d/*; do
  case $file in
    *.sh) . "$file" ;;
    *.sql) sql --file "$file" ;;
  esac
done
pg_ctl --wait --mode fast stop
echo "PostgreSQL init process complete; ready for start up."
exec "$@"
