FUZZTIME ?= 30s
BENCHFLAGS ?=

LINT_VERSION := 2.12.2
LINT := bin/golangci-lint-$(LINT_VERSION)

.PHONY: build test lint fuzz bench soak-queues soak-stored clean

# The static binary, bin/signalbox.
build:
	CGO_ENABLED=0 go build -trimpath -o bin/signalbox ./cmd/signalbox

# Every test, with the race detector. The report of missing clients comes last,
# where it is seen, since go test hides skips. Results are not cached because
# the cache knows nothing of the binary and the clients that interop/ runs.
# The tag spares Pebble a C library that takes minutes to compile, and that the binary does without too.
test:
	@scripts/clients.sh install
	GOFLAGS=-tags=pebblegozstd go test -race -count=1 ./...
	@scripts/clients.sh report

lint: $(LINT)
	CGO_ENABLED=0 GOFLAGS=-trimpath $(LINT) run ./...

$(LINT):
	scripts/install-lint.sh $(LINT_VERSION) $@

# Every fuzz target, for FUZZTIME each.
fuzz:
	@scripts/fuzz.sh $(FUZZTIME)

# The figures for speed, memory and faults beside their targets. BENCHFLAGS=-h lists the choices.
bench: build
	go run ./internal/bench/suite $(BENCHFLAGS)
	go test -run '^$$' -bench . -benchmem ./internal/core

# 200,000 ordered messages on three routers, through kills and switches. "make test" runs a short form.
soak-queues:
	go test -count=1 -v -timeout 30m ./interop -run '^TestOrderSurvives' -soak-queues

# Stored queues through 200 kills and many power cuts. "make test" runs short forms.
soak-stored:
	go test -count=1 -v -timeout 60m ./interop -run '^TestStoredTasksSurviveKills$$' -kill-rounds 200
	go test -count=1 -timeout 60m ./router -run '^TestStoredTasksSurvivePowerCuts$$' -power-cut-seeds 100

clean:
	rm -rf bin interop/node_modules
