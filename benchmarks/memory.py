"""Resident memory over 2,000 loader batches on `mag`, with 128 features gathered."""

import argparse
from pathlib import Path

import cugraph_sampling as cs

from .systems import shuffled_loader, with_node_features
from .workloads import SHAPES, generate


def resident_gib() -> float:
    return int(Path("/proc/self/status").read_text().split("VmRSS:")[1].split()[0]) / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workload", choices=SHAPES, default="mag")
    work = generate(parser.parse_args().workload)
    g = with_node_features(cs.heterograph(work.edges, work.counts), work)
    for number, _ in enumerate(shuffled_loader(cs, g, work, workers=2, batches=2000), start=1):
        if number == 50 or number % 250 == 0:
            print(f"after {number:>4} batches: {resident_gib():.2f} GiB", flush=True)


if __name__ == "__main__":
    main()
