"""A small file cannot take much memory, and a line past a limit is refused."""

import gzip
import tracemalloc

import numpy as np
import pyarrow as pa
import pytest

from cugraph_sampling.io import FileFormatError
from cugraph_sampling.io.edges import packed
from cugraph_sampling.io.text import lines

MIB = 1 << 20
HEADER = b"source,target\n1,2\n"


def repeated(text, mebibytes):
    return gzip.compress(text * (MIB // len(text))) * mebibytes


@pytest.mark.parametrize(("above", "line"), [("", 1), ("source,target\n1,2\n", 3)])
def test_a_million_fields_are_refused(read, above, line):
    with pytest.raises(FileFormatError, match=f"line {line}: .* limit of 65,536"):
        read(above + "1," * 10**6)


def test_the_widest_table_is_read(read, pairs):
    assert pairs(read("x," * 65_534 + "source,target\n" + "0," * 65_534 + "1,2", skip="x")) == [
        (1, 2)
    ]


@pytest.mark.parametrize("sign", [b"a", b"#", b" "])
def test_a_line_of_8_gib_is_refused(read, sign):
    with pytest.raises(FileFormatError, match=r"line 3: .* limit of 16 MiB"):
        read(gzip.compress(HEADER) + repeated(sign, 8192))


def test_a_quote_that_never_closes_is_refused(read):
    with pytest.raises(FileFormatError, match=r"line 3: .* 16 MiB"):
        read(gzip.compress(HEADER + b'"') + repeated(b"a" * 99 + b"\n", 8192))


@pytest.mark.parametrize("line", [b"\n", b"# a comment\n"])
@pytest.mark.parametrize("is_above", [False, True])
def test_skipped_lines_are_counted_but_not_kept(read, line, is_above):
    parts = [gzip.compress(HEADER), repeated(line, 96)][:: -1 if is_above else 1]
    tracemalloc.start()
    try:
        with pytest.raises(FileFormatError, match=f"line {96 * (MIB // len(line)) + 3}: '3'"):
            read(b"".join([*parts, gzip.compress(b"3\n")]))
        assert tracemalloc.get_traced_memory()[1] < 64 * MIB
    finally:
        tracemalloc.stop()


def test_a_long_run_of_comments_keeps_what_matters(read, pairs, monkeypatch, chunks_of):
    monkeypatch.setattr(lines, "_CHECKED_BYTES", 10)
    run = "# a b c\n\n" * 20
    with chunks_of(1):
        assert pairs(read(f"{run}# target source\n1 2\n")) == [(2, 1)]
        assert pairs(read(f'source,target\n"a\n{run}b",c\n')) == [(f"a\n{run}b", "c")]


def test_packed_labels_keep_one_code_each_as_the_table_grows_and_widens(monkeypatch):
    monkeypatch.setattr(packed, "_ROWS_AT_ONCE", 300)
    book, rng, codes = packed.PackedBook(), np.random.default_rng(0), {}
    for longest in (3, 8, 9, 2, 32):
        labels = ["".join(rng.choice([*"abé"], rng.integers(1, longest + 1))) for _ in range(999)]
        (found,) = book.encode([pa.array(["x", *labels], pa.large_string())[1:]])
        assert book.decode(found).to_pylist() == labels
        assert [codes.setdefault(*pair) for pair in zip(labels, found, strict=True)] == [*found]
    assert sorted(codes.values()) == book.codes().tolist()


def test_labels_that_cannot_be_packed_meet_those_that_can(read, pairs, chunks_of):
    edges = [("a", "b")] * 8 + [("a" * 65, "a"), ("a", "b"), ("a\0", "b"), ("b", "a")]
    with chunks_of(1):
        g = read("\n".join(map(",".join, edges)))
    assert (pairs(g), g.num_nodes()) == (edges, 4)
