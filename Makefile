FUZZTIME ?= 30s
BENCHFLAGS ?=
SOAKFLAGS ?=
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

LINT_VERSION := 2.12.2
LINT := bin/golangci-lint-$(LINT_VERSION)
APIDIFF_VERSION := v0.0.0-20261211212107-2c960c75c82f
APIDIFF := bin/apidiff-$(APIDIFF_VERSION)/apidiff

# Tests, vet and lint share one set of compiled dependencies, which takes minutes to make.
# The tag spares Pebble a C library that the binary does without too. The tools are
# quicker with no debugging tables to write and less garbage to collect; tests run as usual.
# A profile in cmd/signalbox would have every dependency compiled a second time.
TOOLENV := GOGC=400 GOMEMLIMIT=3GiB
BUILDFLAGS := -pgo=off -tags=pebblegozstd -gcflags=all=-dwarf=false -ldflags=-w
CHECKFLAGS := $(TOOLENV) GOFLAGS='-race $(BUILDFLAGS)'
TEST := go test -vet=off -count=1 -timeout 15m -exec 'env -u GOGC -u GOMEMLIMIT'

# These packages and their tests share nothing between goroutines, so the race detector could
# only add minutes. The tests of router/ run the core under it. UNRACED= leaves none out.
UNRACED ?= $(addprefix internal/,core sim addr buffer dq endpoint fanout idlist idtable linked mesh overlay queue record wire)
# Those that take the longest start first.
SLOWEST := interop router cmd/signalbox
RACED = $(addprefix ./,$(SLOWEST)) $(filter-out $(addprefix %/,$(SLOWEST) $(UNRACED)),$(shell $(CHECKFLAGS) go list ./...))

.PHONY: build dist test test-raced test-unraced vet lint linter apicheck names cross fuzz bench bench-page pgo soak soak-queues soak-stored clean

# The static binary, bin/signalbox.
build:
	CGO_ENABLED=0 go build -trimpath -o bin/signalbox ./cmd/signalbox

# A static binary for each of PLATFORMS, with checksums, in dist/. VERSION=v1.2.3 names the release.
dist:
	scripts/dist.sh dist $(PLATFORMS)

# Every test, with the race detector. The report of missing clients comes last,
# where it is seen, since go test hides skips. Results are not cached because
# the cache knows nothing of the binary and the clients that interop/ runs.
test:
	@scripts/clients.sh install
	@$(MAKE) --no-print-directory -j2 test-raced test-unraced
	@scripts/clients.sh report

test-raced:
	$(CHECKFLAGS) $(TEST) $(RACED)

test-unraced:
	$(if $(UNRACED),$(TOOLENV) GOFLAGS='$(BUILDFLAGS)' $(TEST) -p 1 $(addprefix ./,$(UNRACED)))

vet:
	$(CHECKFLAGS) go vet ./...

# That all code and tests compile without cgo for each system. Too slow for CI: run it after changing a file of one system.
cross:
	for os in linux darwin windows; do CGO_ENABLED=0 GOOS=$$os go vet -pgo=off -trimpath ./... || exit; done

linter: $(LINT)

lint: linter
	$(CHECKFLAGS) $(LINT) run ./...

$(LINT):
	scripts/install-lint.sh $(LINT_VERSION) $@

# That the Go API and the lists in internal/compat/testdata keep all that they had
# at the commit BASE: by default the latest release, and before the first one HEAD, if the tree differs.
apicheck: $(APIDIFF)
	@$(TOOLENV) GOFLAGS='$(BUILDFLAGS)' scripts/apicheck.sh $(APIDIFF) "$$BASE"

$(APIDIFF):
	GOBIN='$(abspath $(@D))' go install golang.org/x/exp/cmd/apidiff@$(APIDIFF_VERSION)

# Adds the code's new commands, settings, metrics and so on to those lists. It removes none.
names:
	$(TOOLENV) GOFLAGS='$(BUILDFLAGS)' $(TEST) ./cmd/signalbox $(addprefix ./internal/,compat management web) -run 'Names$$' -update

# Every fuzz target, for FUZZTIME each.
fuzz:
	@scripts/fuzz.sh $(FUZZTIME)

SUITE := CGO_ENABLED=0 go run -trimpath ./internal/bench/suite

# The figures for speed, memory and faults beside their targets. BENCHFLAGS=-h lists the choices.
bench: build
	$(SUITE) $(BENCHFLAGS)

# The latest figure of each row, into the tables and the chart of docs/performance.md.
bench-page:
	$(SUITE) -page docs/performance.md

# The profile that guides the compiler, from the real router under a mix of loads.
# Naming the binary has pprof put that path in place of the absolute one.
pgo: build
	rm -rf bin/profiles
	$(SUITE) -profiles bin/profiles
	go tool pprof -proto -output cmd/signalbox/default.pgo bin/signalbox bin/profiles/*.prof

# A mesh under load and faults for 20 minutes, on Linux. SOAKFLAGS=-h lists the choices.
soak: build
	CGO_ENABLED=0 go run -trimpath ./internal/soak $(SOAKFLAGS)

# 200,000 ordered messages on three routers, through kills and switches. "make test" runs a short form.
soak-queues:
	go test -count=1 -v -timeout 30m ./interop -run '^TestOrderSurvives' -soak-queues

# Stored queues through 200 kills and many power cuts. "make test" runs short forms.
soak-stored:
	go test -count=1 -v -timeout 60m ./interop -run '^TestStoredTasksSurviveKills$$' -kill-rounds 200
	go test -count=1 -timeout 60m ./router -run '^TestStoredTasksSurvivePowerCuts$$' -power-cut-seeds 100

clean:
	rm -rf bin dist interop/node_modules interop/rabbitmq
