# shellcheck shell=bash
# Sourced by the other scripts: installs what they need on Debian 12 or later, or Ubuntu 24.04 or later.

installed() {
  [[ $(dpkg-query -W -f '${Status}' "$1" 2>/dev/null) == *' installed' ]]
}

apt_get() {
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@" >&2
}

# Prints the first name of NAME|NAME|... for which the command CHECK holds.
first_choice() {
  local check=$1 name names
  IFS='|' read -ra names <<<"$2"
  for name in "${names[@]}"; do
    if "$check" "$name"; then
      echo "$name"
      return
    fi
  done
  return 1
}

available() {
  [[ $(LC_ALL=C apt-cache policy "$1") == *'Candidate: '[0-9]* ]]
}

# Each argument is a package, or the names that releases have for one, as NAME|NAME.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt here. Assuming that the likes of these are installed: $*" >&2
    return
  fi
  local choices missing=() names=()
  for choices; do
    first_choice installed "$choices" >/dev/null || missing+=("$choices")
  done
  ((${#missing[@]} > 0)) || return 0

  echo "Installing ${missing[*]%%|*}" >&2
  apt_get update
  for choices in "${missing[@]}"; do
    if ! names+=("$(first_choice available "$choices")"); then
      echo "apt has no $choices: use Debian 12, Ubuntu 24.04 or later" >&2
      return 1
    fi
  done
  apt_get install -y --no-install-recommends "${names[@]}"
}

install_build_packages() {
  install_packages g++ cmake ninja-build ccache pkgconf \
    'libboost-json1.81-dev|libboost-json1.83-dev|libboost-json-dev' libcli11-dev libspdlog-dev \
    'libboost-url1.81-dev|libboost-url1.83-dev|libboost-url-dev' libfmt-dev \
    libssl-dev libtomlplusplus-dev prometheus-cpp-dev zlib1g-dev \
    libavcodec-dev libavfilter-dev libavformat-dev libswscale-dev \
    'libturbojpeg0-dev|libturbojpeg-dev' libjpeg-dev libgstreamer-plugins-base1.0-dev \
    liblcms2-dev libpango1.0-dev fonts-dejavu-core libpython3-dev
}

install_test_packages() {
  install_packages libgtest-dev libgmock-dev libsimde-dev ffmpeg python3 python3-numpy curl openssl \
    libjpeg-turbo-progs libopenjp2-tools iproute2 python3-pil
}

install_cpack_packages() {
  install_packages dpkg-dev file
}

install_wheel_packages() {
  install_packages python3-pip python3-setuptools python3-wheel python3-venv
}

# Tests that need these report a skip without them.
install_client_packages() {
  install_packages glib-networking chromium chromium-driver python3-selenium python3-opencv nginx-light \
    gstreamer1.0-tools gstreamer1.0-plugins-base gstreamer1.0-plugins-good man-db systemd haproxy \
    libfftw3-dev python3-gi gir1.2-gstreamer-1.0 gir1.2-gst-plugins-base-1.0 ustreamer
  install_cpack_packages
  install_wheel_packages
}

install_lint_packages() {
  install_packages git clang-format-19 clang-tidy-19 shellcheck flake8 mypy python3-numpy \
    eslint node-typescript
  install_ruff
}

# Debian 12 has no Ruff. It goes into build-ruff/.
install_ruff() {
  if [[ -x build-ruff/bin/ruff ]]; then return; fi
  if command -v micromamba >/dev/null; then
    micromamba create -qy -p "$PWD/build-ruff" -c conda-forge ruff >&2
  else
    install_wheel_packages
    python3 -m venv build-ruff
    build-ruff/bin/pip install --quiet ruff
  fi
}
