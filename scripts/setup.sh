#!/bin/sh
# Finds or installs what "make run" (LLVM 22 or later) or "make test" needs.
set -eu

llvm='clang-22 lld-22 llvm-22 llvm-22-tools'

have_llvm() { bin/hotlit doctor --rewriter builtin >/dev/null 2>&1; }

installed() { dpkg-query -W -f '${Status}' "$1" 2>/dev/null | grep -q 'ok installed'; }

can_install() { [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; }

install() {
	if ! can_install; then
		echo "Something that make $goal needs is missing. On Debian, run:" >&2
		echo "  sudo apt-get update && sudo apt-get install $*" >&2
		exit 2
	fi
	echo "installing with apt-get: $*"
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

goal=$1
if [ -n "${HOTLIT_LLVM:-}" ] && ! have_llvm; then
	echo "HOTLIT_LLVM is set, but does not name a usable LLVM:" >&2
	exec bin/hotlit doctor --rewriter builtin >&2
fi

if [ "$goal" = test ]; then
	# The tests compare hotlit with the real tools, and build rewriters in C.
	if ! command -v dpkg-query >/dev/null; then
		echo "not Debian: assuming that the tools of the tests are installed (see docs/architecture.md)"
		exit
	fi
	missing=
	for package in $llvm clang-tools-22 libamd-comgr-dev gcc libc6-dev gdb valgrind cmake git libxml2-utils python3 bsdutils chromium; do
		installed "$package" || missing="$missing $package"
	done
	# shellcheck disable=SC2086 # a list of words
	[ -z "$missing" ] || install $missing
elif [ -z "${HOTLIT_LLVM:-}" ] && [ -x .llvm/bin/clang ]; then
	echo "using the LLVM in .llvm"
	exit
elif ! have_llvm && ! can_install && command -v micromamba >/dev/null; then
	echo "installing LLVM 22 from conda-forge into .llvm"
	exec micromamba create -y -q -p "$PWD/.llvm" -c conda-forge clang=22 lld=22 llvm-tools=22
elif ! have_llvm; then
	# shellcheck disable=SC2086
	install $llvm
fi
bin/hotlit doctor --rewriter builtin | sed -n 's/^ok  *LLVM  */using the LLVM in /p'
