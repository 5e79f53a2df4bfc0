#!/usr/bin/env bash
# Install Dossel as a user would, make the install read-only, and run the demo outside the checkout.
#
#     scripts/check_install.sh wheel|git [PYTHON]
#
# "wheel" builds the working tree, by way of its source archive; "git" installs the last commit.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'find "$scratch" -type d -exec chmod u+w {} +; rm -rf "$scratch"' EXIT
cd "$scratch"

case ${1:-} in
wheel)
    uv build --quiet --out-dir dist "$repository"
    source=$(echo dist/*.whl)
    ;;
git) source="dossel @ git+file://$repository" ;;
*) echo "Usage: $0 wheel|git [PYTHON]" >&2 && exit 2 ;;
esac
uv venv --quiet --python "${2:-3.14}" install
uv pip install --quiet --python install "$source"

# With the home folder read-only too, Numba has nowhere to keep its kernels.
mkdir install/home
find install -type d -exec chmod a-w {} +
as_user=(env -i PATH=/usr/bin:/bin HOME="$scratch/install/home")
if [ "$(id -u)" = 0 ]; then # root would write there anyway
    as_user+=(setpriv --bounding-set=-dac_override --inh-caps=-dac_override)
fi
"${as_user[@]}" test ! -w install/lib
"${as_user[@]}" install/bin/dossel demo
for file in report.html frames.csv findings.geojson findings.gpx; do
    test -s "dossel-demo/$file"
done
echo "The $1 install runs the demo on $(install/bin/python --version)."
