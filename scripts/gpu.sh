#!/usr/bin/env bash
# The CUDA benchmark and tests, with the Python on the path. Arguments go to pytest.
set -uo pipefail
cd "$(dirname "$0")/.."
export PYTHONPATH=$PWD
python benchmarks/gpu.py
benchmark=$?
python -m pytest -m cuda "$@" && exit $benchmark
