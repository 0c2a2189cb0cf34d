import gzip

import pandas as pd
import pytest

SEEDS = ["New York", "Smith, J", "007", "#tag", "Fièvre", "NA"]
EDGES = "source\ttarget\n" + "".join(f"x\t{seed}\n" for seed in [*SEEDS, "7", "New", "York"])
LINES = "\n".join(SEEDS) + "\n"
FRAME = pd.DataFrame({"id": SEEDS})
COMMAND = "e.tsv --fanout 1 --direction in --seeds-file s"


def seeds_of(shell, content, edges=EDGES, flags=""):
    shell.write("e.tsv", edges)
    shell.write("s", content)
    return [row["destination"] for row in shell.sample(f"{COMMAND} {flags}")]


SAVED = {
    "plain": LINES,
    "no last line end": LINES.strip(),
    "Windows": "\ufeff" + LINES.replace("\n", "\r\n"),
    "old Mac": LINES.replace("\n", "\r"),
    "padded": "\n" + LINES.replace("\n", " \t\n\n  "),
    "commented": f"# my seeds, today\n{LINES}% the end\n",
    "header": f"Node ID\n{LINES}",
    "quoted": "".join(f'"{seed}"\n' for seed in ["seed", *SEEDS]),
    "spare cells": "".join(f'"{seed}",,\n' for seed in SEEDS) + ",,\n",
    "one row": ",".join(f'"{seed}"' for seed in SEEDS),
    "gzipped": gzip.compress(LINES.encode(), mtime=0),
    "pandas": FRAME.to_csv(),
    "pandas, no index": FRAME.to_csv(index=False),
    "titled table": "My seeds\n" + FRAME.assign(note="n")[["note", "id"]].to_csv(sep=";"),
    "Parquet": FRAME.to_parquet(),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_seeds(shell, way):
    assert seeds_of(shell, SAVED[way]) == SEEDS


def test_the_encoding_applies_to_the_seeds_too(shell):
    files = LINES.encode("utf-16"), EDGES.encode("utf-16")
    assert seeds_of(shell, *files, "--encoding utf-16") == SEEDS


@pytest.mark.parametrize(
    "content",
    ["30\n-2\n30\n", "30 -2 30\n", "30.0\n-2.0\n30.0\n", pd.DataFrame({"id": [30.0, -2, 30]})],
    ids=["lines", "words", "floats", "Parquet floats"],
)
def test_integer_seeds_keep_their_order_and_repeats(shell, content):
    content = content if isinstance(content, str) else content.to_parquet()
    assert seeds_of(shell, content, "1\t30\n1\t-2\n") == ["30", "-2", "30"]


def test_labels_at_the_ends_of_64_bits_are_exact(shell):
    assert seeds_of(shell, f"{2**64 - 1}\n", f"1\t{2**64 - 1}\n") == [str(2**64 - 1)]
    for absent in (-1, 2**64, 10**30):
        assert "is not a node" in shell.error(f"sample e.tsv --fanout 1 --seeds {absent}")


def test_a_table_gives_each_seed_its_type_and_time(shell):
    shell.write("e.csv", "src,src_type,dst,dst_type,time\n1,b,2,a,5\n1,a,3,a,5\n1,b,4,a,9\n")
    shell.write("s", "id,type,time\n1,b,9\n1,a,5\n1,b,5\n")
    rows = shell.sample("e.csv --seeds-file s --fanout -1")
    pairs = sorted(row["seed"] + row["destination"] for row in rows)
    assert pairs == ["02", "04", "13", "22"]
    assert "--seed-time" in shell.error("sample e.csv --seeds-file s --fanout 1 --seed-time 3")
    assert "--seed-type" in shell.error("sample e.csv --seeds-file s --fanout 1 --seed-type a")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\n\nc\n", "s, line 3: The seed 'c' is not a node"),
        ("drug\na\n", "A header must be named id"),
        ("a\n#N/A\n", "line 2: The seed '#N/A'"),
        ("a,b\nb,a\n", "line 1: 'a,b' is not a node, and has several fields"),
        ("id\na\n", "may be a header or a seed"),
        ("node,type\na,gene\n", "line 2: Unknown node type 'gene'"),
        ("node,time\na,\n", "line 2: the time is missing"),
        ("# nothing\n", "has no seeds"),
        ("node,time\n", "has no seeds"),
        ("", "has no seeds"),
        (b"\xe8\n", "--encoding"),
    ],
)
def test_a_doubtful_file_is_an_error_with_its_line(shell, content, message):
    shell.write("e.tsv", "a\tb\nb\tid\n")
    shell.write("s", content)
    assert message in shell.error(f"sample {COMMAND}")


def test_a_label_that_looks_like_a_header_drops_no_seed(shell):
    assert seeds_of(shell, "a\nseed, oil\n", "x\ta\nx\tseed, oil\n") == ["a", "seed, oil"]
