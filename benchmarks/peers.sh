#!/bin/sh
# Installs the peers, each with the old torch that it needs, into FOLDER/dgl and FOLDER/pyg.
set -eu
folder=${1:?usage: peers.sh FOLDER}

create() {
    if ! command -v micromamba >/dev/null; then
        echo "DGL and pyg-lib are installed with micromamba, which is not on PATH." >&2
        echo "Install micromamba, or run the other checks with 'make lint test'." >&2
        exit 1
    fi
    name=$1
    shift
    micromamba create --yes --quiet --prefix "$folder/$name" --channel conda-forge python=3.11 "$@"
}

[ -x "$folder/dgl/bin/python" ] || create dgl 'dgl=2.3.0=py311h1772aec_0' pandas pip pydantic pyyaml
"$folder/dgl/bin/python" -m pip install --quiet --no-deps 'torchdata<0.10'
[ -x "$folder/pyg/bin/python" ] || create pyg 'pyg-lib=0.4.0=cpu*' pytorch_geometric
