"""Read the start vertices and their batches, in each form that cuGraph's calls take."""

from typing import Any, NamedTuple

import numpy as np

from ...core.devices import Array, to_host
from ...core.errors import InvalidValueError, listing
from ...core.grouping import offsets_of
from ...core.ids import host_ids
from ...graphs.build.columns import FrameReader, is_frame
from .edges import LoadedEdges


class Starts(NamedTuple):
    """The arrays lie on the host."""

    nodes: Array  # positions
    batches: Array  # per node, an index into `labels`
    labels: Array


def vertex_column(vertices: Any, what: str, advice: str = "") -> Any:
    """Return a frame's only column, and anything else as it is."""
    if not is_frame(vertices):
        return vertices
    table = FrameReader(vertices)
    if len(table.names) != 1:
        raise InvalidValueError(
            f"{what} is a frame with the columns {listing(table.names)}. Pass one column{advice}."
        )
    return to_host(table.attribute(table.names[0]))


def numbered_starts(edges: LoadedEdges, start_list: Any, offsets: Any, offsets_name: str) -> Starts:
    """The offsets cut the vertices into batches 0, 1 and so on. None stands for one batch."""
    vertices = vertex_column(start_list, "start_list", ", or with_batch_ids=True")
    nodes = edges.labels.positions(vertices, "vertex")
    bounds = _bounds([0, len(nodes)] if offsets is None else offsets, len(nodes), offsets_name)
    labels = np.arange(len(bounds) - 1)
    return Starts(nodes, np.repeat(labels, np.diff(bounds)), labels.astype(np.int32))


def labelled_starts(edges: LoadedEdges, frame: Any, label_offsets: Any) -> Starts:
    """The frame's second column labels the batches. Any offsets must say the same."""
    table = FrameReader(frame)
    if len(table.names) != 2:
        raise InvalidValueError(
            f"start_list has the columns {listing(table.names)}. Give vertices, then batches."
        )
    vertices, batch_ids = (to_host(table.attribute(name)) for name in table.names)
    labels, batches = np.unique(batch_ids, return_inverse=True)
    if label_offsets is not None:
        _check_agreement(_bounds(label_offsets, len(batches), "label_offsets"), batches)
    return Starts(edges.labels.positions(vertices, "vertex"), batches, labels)


def _bounds(offsets: Any, count: int, name: str) -> Array:
    bounds = host_ids(offsets, None, "offset")
    if bounds[:1].tolist() != [0] or bounds[-1] != count or (np.diff(bounds) < 0).any():
        raise InvalidValueError(
            f"{name} is {bounds.tolist()!r:.60}. It must rise from 0 to {count}, the length of "
            "start_list."
        )
    return bounds


def _check_agreement(bounds: Array, batches: Array) -> None:
    """The batches may be counted in the order of their labels, or as they first appear."""
    _, firsts, sizes = np.unique(batches, return_index=True, return_counts=True)
    by_label, as_listed = offsets_of(sizes), offsets_of(sizes[np.argsort(firsts)])
    if not any(np.array_equal(np.unique(bounds), own) for own in (by_label, as_listed)):
        raise InvalidValueError(
            f"label_offsets is {bounds.tolist()!r:.60}, but the batches of start_list give "
            f"{as_listed.tolist()!r:.60}. Pass those, or leave label_offsets out."
        )
