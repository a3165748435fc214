export CGO_ENABLED := 0
# With neither its folder nor its commit in it, a package is compiled once for every checkout and every test.
export GOFLAGS := $(shell go env GOFLAGS) -trimpath -buildvcs=false

COMPILE := go build -ldflags='-s -w'
BIN := bin

IMAGE := hangar
BASE :=
ARCH = $(shell go env GOARCH)

DIST := dist
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

.PHONY: build programs dist image test e2e soak fuzz bench docs fixture lint

build: programs
	@bin/hangar weblib fetch --dir bin/weblib >/dev/null || \
		echo "Built without noVNC and xterm.js. Only a browser's screen and terminal need them."

# A sandbox's agent is a Linux program wherever hangar runs. A Mac has no gVisor, and a second agent for native sandboxes.
programs:
ifeq ($(shell go env GOOS),darwin)
	$(COMPILE) -o $(BIN)/ ./cmd/hangar ./cmd/hangar-server
	$(COMPILE) -o $(BIN)/hangar-agent-darwin ./cmd/hangar-agent
	GOOS=linux $(COMPILE) -o $(BIN)/ ./cmd/hangar-agent
else
	$(COMPILE) -o $(BIN)/ ./cmd/...
endif

# A release's files, which need Debian or Ubuntu to make. For some platforms only: make dist PLATFORMS=linux/amd64
dist:
	scripts/dist $(DIST) $(PLATFORMS)

# The server's image, which needs Docker: make image IMAGE=registry.example.com/hangar:1 ARCH=amd64. BASE may name another base.
image:
	GOOS=linux GOARCH=$(ARCH) $(COMPILE) -o .cache/image/ ./cmd/...
	go run ./cmd/hangar weblib fetch --dir .cache/image/weblib
	docker build --platform linux/$(ARCH) --tag $(IMAGE) $(if $(BASE),--build-arg BASE=$(BASE)) --file deploy/Dockerfile .cache/image

# Needs only Go and git, and starts real sandboxes. Go's cache of results can't see the programs that tests run, hence -count.
test: build
	HANGAR_TEST_BIN=$(CURDIR)/bin go test -count 1 -timeout 30m ./...

# Needs root and micromamba on Debian or Ubuntu.
e2e: build
	scripts/install-test-tools
	HANGAR_TEST_BIN=$(CURDIR)/bin scripts/with-docker scripts/with-kube go test -count 1 -timeout 60m -tags e2e -run '^TestE2E' ./...

# The tests that have a long form, at their full size and one package at a time. Needs what e2e does.
soak: build
	scripts/install-test-tools
	SOAK=1 HANGAR_TEST_BIN=$(CURDIR)/bin scripts/with-docker go test -timeout 4h -count 1 -p 1 -tags e2e -run Soak ./...

# Needs root and micromamba on Debian or Ubuntu. For some rows only: make bench ARGS='-rows shop/pool'
bench: build
	scripts/install-test-tools
	scripts/with-docker scripts/with-kube go run ./bench $(ARGS)

# Writes again the files that are made from the code. For some packages only: make docs GENERATORS=./internal/spec
GENERATORS = $(sort $(dir $(shell grep -rl --include='*_test.go' 'goldentest\.' .)))
docs:
	WRITE_GOLDEN=1 go test -vet=off -count=1 -run 'Current$$' $(GENERATORS)

# `make test` runs only the seeds. For longer, or for some only: make fuzz FUZZTIME=5m FUZZ=Reply
fuzz:
	scripts/fuzz '$(FUZZ)'

# Has this version write the data folder that every later one must open. It is run just before a release.
fixture: build
	HANGAR_TEST_BIN=$(CURDIR)/bin go test -count=1 -timeout 30m -tags fixture -run TestWriteFixture ./e2e

lint:
	scripts/lint
