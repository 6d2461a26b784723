#!/bin/sh
# Runs scripts/smoke.py under Windows Python in Wine. It needs wine and micromamba on PATH.
set -eu
work="$PWD/build/windows"
export WINEPREFIX="$work/prefix" WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase=n,b"

if [ ! -e "$work/python/python.exe" ]; then
    mkdir -p "$work"
    micromamba create --quiet --yes -p "$work/python" --platform win-64 -c conda-forge python=3.12
    # Wine 8 cannot run this module, and Python does without it.
    rm -f "$work/python/DLLs/_wmi.pyd"
    wine winecfg -v win10 2>&1 | cat
fi

rm -rf "$work/wheel" "$work/home"
.venv/bin/python -m hatchling build -t wheel -d "$work/wheel"
# pip judges platform markers by this machine, so the two packages for Windows alone are named.
.venv/bin/pip install --quiet --no-compile --upgrade --target "$work/python/Lib/site-packages" \
    --platform win_amd64 --python-version 3.12 --only-binary :all: \
    "$work"/wheel/*.whl colorama tzdata

METAXFAM_HOME="$work/home" .venv/bin/python -m scripts.smoke wine "$work/python/python.exe"
