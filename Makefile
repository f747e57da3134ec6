VERSION ?= 0.1.0
ARCHES  := amd64 arm64
HOST    := $(shell go env GOHOSTARCH)
BUILD   := CGO_ENABLED=0 GOOS=linux go build -trimpath
TOOLS   := $(CURDIR)/build/tools

# What the tests set up once and keep: Debian 13 for Slurm 24.11, and conda-forge's clients.
CACHE    ?= /var/tmp/xbatch-lab-cache
SCENARIO := go test ./tests/cluster -count=1 -timeout=30m $(TESTFLAGS)

.PHONY: build guards dist demo manual golden lint bench clean packages \
	test test-unit test-mutations test-cluster test-24.11 test-linuxproc test-cgroup-v2 test-old-bash test-rootless test-site fuzz

build: build-$(HOST)

build-%: guards
	GOARCH=$* $(BUILD) -tags=guards -ldflags='-s -w -X main.version=$(VERSION)' -o build/$*/ ./cmd/xbatch ./cmd/xrun ./cmd/xctl

guards:
	for arch in $(ARCHES); do \
		GOARCH=$$arch $(BUILD) -ldflags='-s -w' -o internal/store/guards/xguard-$$arch ./cmd/xguard || exit; \
	done

dist: $(ARCHES:%=build-%) $(TOOLS)/nfpm
	rm -rf dist
	for arch in $(ARCHES); do packaging/dist $$arch $(VERSION) || exit; done

demo: packages
	tests/lab/demo

test: test-unit test-mutations test-cluster

# A machine that cannot have them still runs the tests, and skips by name what needs them.
packages:
	-tests/lab/set-up packages

test-unit:
	go test -race $(TESTFLAGS) $$(go list ./... | grep -v /tests/cluster)

# The fuzzers, on the same changed seeds every time.
test-mutations:
	MUTATIONS=5000 go test -run '^Fuzz' ./internal/...

test-cluster: packages
	$(SCENARIO)

test-24.11:
	tests/lab/set-up root $(CACHE)/trixie
	$(SCENARIO) -lab.root=$(CACHE)/trixie

test-linuxproc: packages
	$(SCENARIO) -lab.tag=linuxproc -lab.conf=ProctrackType=proctrack/linuxproc

test-cgroup-v2:
	tests/lab/set-up root $(CACHE)/trixie
	$(SCENARIO) -lab.tag=v2 -lab.vm=$(CACHE)/trixie

test-old-bash:
	tests/lab/set-up root $(CACHE)/trixie
	tests/lab/set-up old-bash $(CACHE)/trixie $(CACHE)/old-bash
	$(SCENARIO) -lab.tag=old-bash -lab.root=$(CACHE)/old-bash

test-rootless: packages
	$(SCENARIO) -lab.tag=rootless -lab.user=nobody

# Packages, modules and the clients that call sbatch.
test-site: packages dist
	tests/lab/set-up root $(CACHE)/trixie
	tests/lab/set-up clients $(CACHE)/clients
	$(SCENARIO) -lab.dir=site -lab.cache=$(CACHE)

bench: packages
	tests/bench/run

fuzz:
	for pkg in $$(grep -rl --include='*_test.go' '^func Fuzz' . | xargs -n1 dirname | sort -u); do \
		for name in $$(go test -list '^Fuzz' $$pkg | grep ^Fuzz); do \
			go test -run '^$$' -fuzz "^$$name$$" -fuzztime $(or $(FUZZTIME),30s) $$pkg || exit; \
		done; \
	done

lint: $(TOOLS)/golangci-lint
	test -z "$$(gofmt -l . | tee /dev/stderr)"
	go vet ./...
	$(TOOLS)/golangci-lint run
	git ls-files -z | xargs -0 grep -lE '^#!/.*(/| )(ba)?sh$$|^# shellcheck shell=' | grep -vE '\.(txt|txtar|md|go)$$' | xargs shellcheck

manual:
	go test ./internal/manual -update

golden:
	go test ./tests/golden -update

$(TOOLS)/golangci-lint:
	GOBIN=$(TOOLS) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

$(TOOLS)/nfpm:
	GOBIN=$(TOOLS) go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.45.2

clean:
	rm -rf build dist internal/store/guards
