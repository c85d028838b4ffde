# Shared by the scripts beside it. Source it; do not run it.

repo=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/quorate

say() { printf 'quorate: %s\n' "$*" >&2; }

die() {
	say "$*"
	exit 1
}

have() { command -v "$1" >/dev/null; }

as_root() {
	if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# quietly CMD... shows the command's output only if it fails.
quietly() {
	local output
	output=$("$@" 2>&1) || die "$* failed:"$'\n'"$output"
}

# install_packages PURPOSE PACKAGE... installs the Debian packages that are missing.
install_packages() {
	local purpose=$1 package missing=()
	shift
	have apt-get || die "$purpose needs these Debian packages, or their like: $*"
	for package; do
		[[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
			missing+=("$package")
	done
	((${#missing[@]})) || return 0
	say "installing with apt-get, as root, for $purpose: ${missing[*]}"
	quietly as_root apt-get update
	quietly as_root env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y --no-install-recommends "${missing[@]}"
}
