#!/bin/bash
# Starts MariaDB as Docker's official image starts MySQL.
set -e
shopt -s nullglob

[[ $1 != -* ]] || set -- mysqld "$@"
[[ $1 == mysqld ]] || exec "$@"

mkdir -p /var/lib/mysql /var/run/mysqld
if ((UID == 0)); then
  chown -R mysql /var/lib/mysql /var/run/mysqld
  exec setpriv --reuid mysql --regid mysql --init-groups "$0" "$@"
fi
[[ ! -d /var/lib/mysql/mysql ]] || exec "$@"

if [[ -z $MYSQL_ROOT_PASSWORD$MYSQL_ALLOW_EMPTY_PASSWORD$MYSQL_RANDOM_ROOT_PASSWORD ]]; then
  echo "[ERROR] [Entrypoint]: Database is uninitialized and password option is not specified. Set MYSQL_ROOT_PASSWORD." >&2
  exit 1
fi
[[ -z $MYSQL_RANDOM_ROOT_PASSWORD ]] || MYSQL_ROOT_PASSWORD=$SRANDOM$SRANDOM
mariadb-install-db --auth-root-authentication-method=normal --skip-test-db --skip-name-resolve >/dev/null

# The setup's server listens on its socket alone.
"$@" --skip-networking &
until mysql --user root --execute 'do 1' 2>/dev/null; do
  kill -0 $!
  sleep 0.1
done
mysql --user root --execute "
  drop user if exists root@'127.0.0.1', root@'::1';
  create user root@'%' identified by '$MYSQL_ROOT_PASSWORD';
  grant all on *.* to root@'%' with grant option;
  alter user root@localhost identified by '$MYSQL_ROOT_PASSWORD'"
sql() { MYSQL_PWD=$MYSQL_ROOT_PASSWORD mysql --user root "$@"; }
[[ -z $MYSQL_DATABASE ]] || sql --execute "create database \`$MYSQL_DATABASE\`"
if [[ $MYSQL_USER && $MYSQL_PASSWORD ]]; then
  sql --execute "create user '$MYSQL_USER'@'%' identified by '$MYSQL_PASSWORD'"
  [[ -z $MYSQL_DATABASE ]] || sql --execute "grant all on \`$MYSQL_DATABASE\`.* to '$MYSQL_USER'@'%'"
fi
for file in /docker-entrypoint-initdb.d/*; do
  case $file in
    *.sh) . "$file" ;;
    *.sql) sql ${MYSQL_DATABASE:+"$MYSQL_DATABASE"} <"$file" ;;
  esac
done
kill $!
wait
echo "MySQL init process done. Ready for start up."
exec "$@"
