# Sourced by ./run and ./check. Builds .venv with the pinned versions, again whenever they change.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
pins=$(cat "$root/pyproject.toml" "$root/constraints.txt" | cksum)
if [[ ! -f "$root/.venv/pins" || $(<"$root/.venv/pins") != "$pins" ]]; then
    echo "Installing tabrl into $root/.venv" >&2
    "${PYTHON:-python3}" -m venv "$root/.venv"
    "$root/.venv/bin/python" -m pip install --quiet \
        --constraint "$root/constraints.txt" --editable "$root[dev]" >&2
    echo "$pins" >"$root/.venv/pins"
fi
export PATH="$root/.venv/bin:$PATH"
