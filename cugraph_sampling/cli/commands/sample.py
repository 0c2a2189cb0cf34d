"""The `sample` command reads edge lists or a store, and writes the sampled edges."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from ...core.devices import device_named
from ...core.errors import InvalidValueError
from ...engine.plan import Settings
from ...engine.rules import Onward
from ...io.options import FileOptions
from ..draw_options import BiasFlags, check_fit, fanouts_by_type, split_fanout, split_type_fanouts
from ..messages import note
from ..options import BackendName, Direction, FilesOrStore, Followed, ReadingFlags


def sample(
    *,
    files: FilesOrStore,
    seeds: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A,B",
            help='Labels to start from, as a row of CSV: A,"Smith, J". May be repeated.',
        ),
    ] = None,
    seeds_file: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A label per line, or a table of id, type and time."),
    ] = None,
    seed_type: Annotated[
        str | None, typer.Option(metavar="TYPE", help="The seeds' node type, if labels repeat.")
    ] = None,
    fanout: Annotated[
        str, typer.Option(metavar="K,K", help="Edges per node at each hop; -1 takes them all.")
    ],
    per_type: Annotated[
        bool, typer.Option("--per-type", help="Apply the fanout to each edge type, not to all.")
    ] = False,
    type_fanout: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TYPE=K,K",
            help="One edge type's own fanout. May be repeated, and implies --per-type.",
        ),
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Draw with replacement.")] = False,
    direction: Followed = Direction.OUT,
    deduplicate_sources: Annotated[
        bool, typer.Option("--deduplicate-sources", help="Expand a node once per hop.")
    ] = False,
    random_state: Annotated[
        int | None, typer.Option(metavar="N", help="The same number gives the same sample.")
    ] = None,
    backend: Annotated[
        BackendName | None,
        typer.Option(help="All give the same sample. By default cpu, or numpy if that is sooner."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write to a .csv or .parquet file."),
    ] = None,
    raw_labels: Annotated[
        bool, typer.Option("--raw-labels", help="Put no ' before labels that look like formulas.")
    ] = False,
    bias: BiasFlags,
    reading: ReadingFlags,
) -> None:
    """Sample the neighbors of some nodes, and print the edges as CSV."""
    from ..draw import GivenSeeds, draw
    from ..output import checked_target, write_table
    from ..seeds import locate, read_seed_time, read_seeds, split_seeds

    # Whatever can fail without the graph fails before a large one is read.
    counts = split_fanout(fanout)
    named = split_type_fanouts(type_fanout or [], len(counts))
    device_named(backend.device if backend else "cpu")
    if output:
        output = checked_target(output, (".csv", ".parquet"), [*files, seeds_file, reading.nodes])
    if seeds and seeds_file:
        raise InvalidValueError("Both --seeds and --seeds-file are given. Use one.")
    text = FileOptions(
        decimal=reading.decimal, date_format=reading.date_format, encoding=reading.encoding
    )
    pending = read_seeds(seeds_file, text) if seeds_file else split_seeds(seeds or [])
    time = None if bias.seed_time is None else read_seed_time(bias.seed_time, text)

    graph = reading.graph(files)
    given = pending(graph) if callable(pending) else pending
    if time is not None and given.times is not None:
        raise InvalidValueError("The seeds file has a time column. Leave out --seed-time.")
    times = given.times if time is None else np.repeat(time, len(given.labels))
    onward = Onward.DISTINCT_PICKS if deduplicate_sources else Onward.EVERY_PICK
    by_type = fanouts_by_type(counts, named, graph.canonical_etypes) if named else None
    fanouts = tuple(by_type) if by_type else tuple(counts)
    settings = Settings(fanouts, direction.value, replace, onward, per_type=per_type)
    settings = settings._replace(backend=backend.value if backend else None)
    options = bias.options(settings, times is not None)
    check_fit(graph, options, times)
    edges = draw(graph, GivenSeeds(*locate(graph, given, seed_type), times), options, random_state)
    write_table(edges, output, raw_labels=raw_labels)

    if per_type and graph.etypes == ["_E"]:
        note("No column gives edge types, so --per-type changes nothing. Name one with --columns.")
    if len(edges) == 0 and (counts[0] or any(each[0] for each in named.values())):
        narrowed = (
            " that the options allow" if named or bias != BiasFlags() or times is not None else ""
        )
        note(
            f"The seeds have no {direction.value}-edges{narrowed}. "
            "See --direction and --undirected."
        )
