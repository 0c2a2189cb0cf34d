#!/bin/sh
# Installs the peers, each with the old torch that it needs, into FOLDER/dgl and FOLDER/pyg.
set -eu
folder=${1:?usage: peers.sh FOLDER}
command -v micromamba >/dev/null || { echo "The peers are installed with micromamba; put it on PATH." >&2; exit 1; }

create() {
    name=$1
    shift
    micromamba create --yes --quiet --prefix "$folder/$name" --channel conda-forge python=3.11 "$@"
}

if [ ! -x "$folder/dgl/bin/python" ]; then
    create dgl 'dgl=2.3.0=py311h1772aec_0' pandas pip pydantic pyyaml
    "$folder/dgl/bin/python" -m pip install --quiet --no-deps 'torchdata<0.10'
fi
[ -x "$folder/pyg/bin/python" ] || create pyg 'pyg-lib=0.4.0=cpu*' pytorch_geometric
