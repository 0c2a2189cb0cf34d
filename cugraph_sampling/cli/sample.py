"""`cugraph-sampling sample`: edge-list files in, sampled edges out."""

from enum import StrEnum
from typing import Annotated

import typer

from ..engine.errors import InvalidValueError
from ..io.edgelist import read_edgelist
from . import options
from .messages import note
from .seeds import seeds_by_type, split_seeds


class Direction(StrEnum):
    OUT = "out"
    IN = "in"


def sample(
    files: options.Files,
    seeds: Annotated[
        list[str],
        typer.Option(
            metavar="A,B",
            help='Labels to start from, as a row of CSV: A,"Smith, J". May be repeated.',
        ),
    ],
    fanout: Annotated[
        str, typer.Option(metavar="K,K", help="Edges per node at each hop; -1 takes them all.")
    ],
    per_type: Annotated[
        bool, typer.Option("--per-type", help="Apply the fanout to each edge type, not to all.")
    ] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Draw with replacement.")] = False,
    direction: Annotated[
        Direction, typer.Option(help="Follow edges out of a node, or into it.")
    ] = Direction.OUT,
    deduplicate_sources: Annotated[
        bool, typer.Option("--deduplicate-sources", help="Expand a node once per hop.")
    ] = False,
    seed_type: Annotated[
        str | None, typer.Option(metavar="TYPE", help="The seeds' node type, if labels repeat.")
    ] = None,
    random_state: Annotated[
        int | None, typer.Option(metavar="N", help="The same number gives the same sample.")
    ] = None,
    backend: Annotated[
        options.Backend, typer.Option(help="All give the same sample.")
    ] = options.Backend.CPU,
    raw_labels: Annotated[
        bool, typer.Option("--raw-labels", help="Put no ' before labels that look like formulas.")
    ] = False,
    columns: options.Columns = None,
    nodes: options.Nodes = None,
    type_separator: options.TypeSeparator = None,
    undirected: options.Undirected = False,
    add_reverse: options.AddReverse = False,
    header: options.Header = None,
    delimiter: options.Delimiter = None,
    comments: options.Comments = None,
    decimal: options.Decimal = None,
    date_format: options.DateFormat = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Sample the neighbors of some nodes, and print the edges as CSV."""
    from ..sampling.uniform import uniform_neighbor_sample
    from .output import write_csv

    fanouts, labels = _split_fanout(fanout), split_seeds(seeds)
    graph = read_edgelist(
        files,
        columns,
        nodes=nodes,
        type_separator=type_separator,
        add_reverse=add_reverse,
        undirected=undirected,
        device=backend.device,
        header=header,
        delimiter="\t" if delimiter == "\\t" else delimiter,
        comments=comments,
        decimal=decimal,
        date_format=date_format,
        encoding=encoding,
    )
    edges = uniform_neighbor_sample(
        graph,
        seeds_by_type(graph, labels, seed_type),
        fanouts,
        with_replacement=replace,
        fanout_per_type=per_type,
        edge_dir=direction.value,
        deduplicate_sources=deduplicate_sources,
        random_state=random_state,
        backend=backend.value,
    ).to_frame(library="arrow")
    write_csv(edges, guard_formulas=not raw_labels)
    if per_type and [name for _, name, _ in graph.canonical_etypes] == ["_E"]:
        note("No column gives edge types, so --per-type changes nothing. Name one with --columns.")
    if len(edges) == 0 and fanouts[0] != 0:
        note(f"The seeds have no {direction.value}-edges. See --direction and --undirected.")


def _split_fanout(text: str) -> list[int]:
    try:
        return [int(count) for count in text.split(",")]
    except ValueError:
        raise InvalidValueError(
            f"The fanout {text!r} is not one whole number per hop, as in --fanout 10,5."
        ) from None
