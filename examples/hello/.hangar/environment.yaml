# yaml-language-server: $schema=../../../schemas/repo-file.json

# Runs once in the checkout. Here it fills Go's build cache.
install: go build -o /dev/null .

# Runs before the terminals.
start: cp seed.txt "$BOOK"

# Kept running. The sandbox is ready when the port answers.
terminals:
  - name: web
    command: go run .
    port: 8000

env:
  BOOK: /tmp/guestbook.txt
  CGO_ENABLED: 0

# The check that proves a change.
verify: go test -count=1 .
