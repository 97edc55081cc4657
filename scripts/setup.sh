# What the other scripts share: installing what is missing, and building. Source it from bash.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${ORUN_VENV:-$root/build/venv}

# install_packages DEBIAN_PACKAGE...
install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu, so make sure that you have the equivalents of: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package; do
        dpkg-query -W -f '${db:Status-Abbrev}\n' "$package" 2>/dev/null | grep -q '^.i' || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2
}

install_build_packages() {
    install_packages gcc libc6-dev cmake ninja-build pkg-config libprotobuf-c-dev protobuf-c-compiler \
        libjansson-dev libstb-dev libpcre2-dev libutf8proc-dev libleptonica-dev \
        libpng-dev libturbojpeg0-dev libexif-dev libnetpbm-dev libsndfile1-dev libsoxr-dev libzip-dev libcsv-dev "$@"
}

create_python_environment() {
    if [[ ! -x $venv/bin/pip ]]; then
        install_packages python3 python3-venv ca-certificates
        python3 -m venv "$venv"
    fi
}

# install_python_packages REQUIREMENTS_FILE
install_python_packages() {
    create_python_environment
    "$venv/bin/pip" install --quiet --disable-pip-version-check -r "$root/$1" >&2
}

# build PRESET [CMAKE_OPTION]...
build() {
    cmake -S "$root" --log-level=WARNING --preset "$@" >/dev/null
    cmake --build "$root/build/$1" --parallel "$(nproc)" >&2
}

# Builds the Python package in the release tree, and lets Python import it from there.
build_python_package() {
    build release -DORUN_BUILD_PYTHON=ON -DORUN_PYTHON="$venv/bin/python"
    export PYTHONPATH=$root/build/release/python
}

# share_of_lines LLVM_COV_ARGUMENT...: for each folder, the share that ran.
share_of_lines() {
    llvm-cov export -format=lcov "$@" | sed "s#^SF:$root/#SF:#" | awk -F '[:,/]' '
        $1 == "SF" { part = $2 == "src" ? "src/" $3 : $2 }
        $1 == "DA" { all[part]++; all["total"]++; reached[part] += $3 > 0; reached["total"] += $3 > 0 }
        END { for (part in all) printf "%-14s %5.1f%% of %d\n", part, 100 * reached[part] / all[part], all[part] }' | sort
}
