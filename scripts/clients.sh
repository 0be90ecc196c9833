#!/usr/bin/env bash
# Usage: clients.sh install|report
#
# Looks after the clients that interop/ tests against: those of AMQP besides go-amqp, a browser and a broker.
#   install  installs the missing ones where it can.
#   report   names those still missing, whose tests are skipped. In CI that fails.
set -euo pipefail
cd "$(dirname "$0")/.."

has_proton() { /usr/bin/python3 -c 'import proton' 2>/dev/null; }
has_module() { (cd interop && node -e "require('$1')") 2>/dev/null; }
has_rhea() { has_module rhea && has_module ws; }
has_chromium() { command -v chromium >/dev/null; }
has_rabbit() { [ -x interop/rabbitmq/bin/rabbitmq-server ]; }
wants_rhea() { [ -f interop/package-lock.json ]; }

# A failure is left for report to explain, so that the other tests still run.
install_clients() {
	has_proton || scripts/apt-install.sh python3-qpid-proton || true
	has_chromium || scripts/apt-install.sh chromium || true
	has_rabbit || ! command -v micromamba >/dev/null ||
		micromamba create -q -y -p "$PWD/interop/rabbitmq" -c conda-forge 'rabbitmq-server>=4,<5' || true
	if wants_rhea && command -v npm >/dev/null &&
		! { has_rhea && [ interop/node_modules/.package-lock.json -nt interop/package-lock.json ]; }; then
		(cd interop && npm ci --ignore-scripts --no-audit --no-fund) || true
	fi
}

report_missing() {
	local missing=()
	has_proton || missing+=("Qpid Proton: install Debian's python3-qpid-proton, for /usr/bin/python3")
	! wants_rhea || has_rhea || missing+=("rhea: install Node.js and npm, then run 'npm ci' in interop/")
	has_chromium || missing+=("the console's browser: install Chromium, as 'chromium' on PATH")
	has_module playwright-core || missing+=("the console's driver: install Node.js 20 and npm, then run 'npm ci' in interop/")
	has_rabbit || missing+=("RabbitMQ 4: install micromamba, with which 'make test' puts it in interop/rabbitmq")
	[ ${#missing[@]} -gt 0 ] || return 0

	local rule='********************************************************************************'
	printf '\n%s\n*** SKIPPED: the interoperability tests of these clients DID NOT RUN.\n' "$rule"
	printf '***   %s\n' "${missing[@]}"
	printf '%s\n' "$rule"
	[ -z "${CI:-}" ]
}

case ${1:-} in
install) install_clients ;;
report) report_missing >&2 ;;
*)
	echo "usage: $0 install|report" >&2
	exit 2
	;;
esac
