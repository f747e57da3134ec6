VERSION ?= 0.3.0
COMMIT  ?= $(shell test -e .git && git describe --always --abbrev=12 --dirty --exclude='*' 2>/dev/null || echo unknown)
ARCHES  := amd64 arm64
HOST    := $(shell go env GOHOSTARCH)
BUILD   := CGO_ENABLED=0 GOOS=linux go build -trimpath
TOOLS   := $(CURDIR)/build/tools

# What the tests set up once and keep: Debian's trixie and forky for Slurm 24.11 and 26.05, and conda-forge's clients.
CACHE    ?= /var/tmp/xbatch-lab-cache
# The labs that run the scenarios, and a regular expression that picks scenarios by name.
LABS     ?= host
ONLY     ?=
SCENARIO  = go test ./tests/cluster -count=1 -timeout=60m -lab.cache=$(CACHE) -lab.only='$(value ONLY)' $(TESTFLAGS)

.PHONY: build guards dist demo manual golden lint bench clean packages roots \
	test test-unit test-mutations test-cluster test-release test-site test-real fuzz

build: build-$(HOST)

build-%: guards
	GOARCH=$* $(BUILD) -tags=guards -ldflags='-s -w -X main.version=$(VERSION) -X main.commit=$(COMMIT)' -o build/$*/ ./cmd/xbatch ./cmd/xrun ./cmd/xctl

# The gate is linked against nothing, so that one build serves every C library.
GATE   := -O2 -Wall -Wextra -Werror -shared -fPIC -nostdlib -fno-stack-protector -U_FORTIFY_SOURCE -Wl,-z,now -s
GUARDS := internal/login/install/guards
CC_amd64   := x86_64-linux-gnu-gcc
CC_arm64   := aarch64-linux-gnu-gcc
CC_$(HOST) := $(CC)

guards: $(ARCHES:%=guard-%) $(ARCHES:%=gate-%)

guard-%:
	GOARCH=$* $(BUILD) -ldflags='-s -w' -o $(GUARDS)/$*/xguard ./cmd/xguard

gate-%:
	mkdir -p $(GUARDS)/$*
	rm -f $(GUARDS)/$*/xbatch-gate.so
	if echo '#include <signal.h>' | $(CC_$*) -E - >/dev/null 2>&1; then \
		$(CC_$*) $(GATE) -o $(GUARDS)/$*/xbatch-gate.so internal/node/gate/lib/gate.c; \
	else \
		echo "$* nodes get no gate, because $(CC_$*) or its C headers are missing. A command may then start after a kill." >&2; \
		test -z "$(NEED_GATES)"; \
	fi

dist: NEED_GATES := yes
dist: packages $(ARCHES:%=build-%) $(TOOLS)/nfpm
	rm -rf dist
	for arch in $(ARCHES); do packaging/dist $$arch $(VERSION) || exit; done

demo: packages
	tests/lab/demo

test: test-unit test-mutations test-cluster

# A machine that cannot have them still runs the tests, and skips by name what needs them.
packages:
	-tests/lab/set-up packages

# The tests fetch what they need. This fetches the largest parts ahead.
roots:
	for name in forky trixie old-bash; do tests/lab/set-up root $$name $(CACHE) || exit; done

# Some of these run what make has built, which Go's cache of results does not follow.
# The random world must by itself reach 90% of each package of the lifecycle.
test-unit: packages
	go test -race -count=1 $(TESTFLAGS) $$(go list ./... | grep -v /tests/cluster)
	mkdir -p build
	go test -coverpkg=./internal/node/lifecycle/... -coverprofile=build/world.cover ./internal/node/lifecycle/world
	awk -F '/[a-z_]*[.]go:| ' '/^xbatch/ { all[$$1] += $$3; if ($$4) hit[$$1] += $$3 } \
		END { for (p in all) if (hit[p] < 0.9 * all[p]) { print "the world reaches", hit[p] + 0, "of", all[p], "statements of", p; bad = 1 }; exit bad }' build/world.cover

# The fuzzers, on the same changed seeds every time.
test-mutations:
	MUTATIONS=5000 go test -run '^Fuzz' ./internal/...

test-cluster: packages
	$(SCENARIO) -lab.on=$(LABS)

test-release: test-site test-real

# Packages, modules and the clients that call sbatch.
test-site: packages dist
	tests/lab/set-up root trixie $(CACHE)
	tests/lab/set-up clients $(CACHE)/clients
	tests/lab/set-up torch $(CACHE)/torch
	$(SCENARIO) -lab.dir=site

# Real solvers and trainers, which keep every core busy.
test-real: packages
	tests/lab/set-up solvers
	tests/lab/set-up torch $(CACHE)/torch
	$(SCENARIO) -lab.dir=real -parallel=1

bench: packages
	CACHE=$(CACHE) tests/bench/run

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
	tests/lab/set-up ruff $(TOOLS)/ruff
	{ git ls-files '*.py'; git grep -nE '^#!/.*python' | grep -E '^[^:]+:1:' | cut -d: -f1; } | xargs $(TOOLS)/ruff/bin/ruff check --no-cache --quiet

manual:
	go test ./internal/dev/manual ./internal/node/lifecycle -run 'Current|ThePage' -update

golden:
	go test ./tests/golden -update

$(TOOLS)/golangci-lint:
	GOBIN=$(TOOLS) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

$(TOOLS)/nfpm:
	GOBIN=$(TOOLS) go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.45.2

clean:
	rm -rf build dist internal/login/install/guards
