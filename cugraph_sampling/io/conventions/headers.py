"""Reads the headers that graph tools write: which columns are the ends, and of which id space."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..roles import ATTRIBUTES, EDGE_NAMES, ENDS, Roles

VECTOR = "features"  # the name for the numbers that end a row of JODIE or HGB
MOVIELENS_TYPES = {0: "user", 1: "movie"}
_SYSTEM = re.compile(
    r"(?i)(?:[^:]*:(start_id|end_id|type|id|label)|~(from|to|label|id))(?:\((.*)\))?"
)
_NEO4J = {"start_id": "source", "end_id": "destination", "type": "type"}
_NEPTUNE = {"from": "source", "to": "destination", "label": "type"}
_RECBOLE = re.compile(r"(\w+):(?:token|float)(?:_seq)?")
_RECBOLE_ROLES = {"head_id": "source", "relation_id": "type", "tail_id": "destination"}
_ID = re.compile(r"(\w[\w ]*?)(?:[ _.-](?i:id)|(?<=[a-z\d])I[dD])")
_LDBC_TIMES = "creationDate", "joinDate"


@dataclass(frozen=True)
class NamedRoles:
    roles: Roles
    spaces: dict[int, str] = field(default_factory=dict)  # the node type of a column's ids


def read_header(names: Sequence[str], delimiter: str | None = None) -> NamedRoles | None:
    """Return None unless the names follow a convention, so that they cannot be an edge."""
    if found := _graph_database(names):
        return found
    plain = EDGE_NAMES.roles(names)
    if set(ENDS) <= set(plain):
        return NamedRoles(plain)
    if list(names[:2]) == ["userId", "movieId"]:  # MovieLens
        return NamedRoles((*ENDS, *plain[2:]), MOVIELENS_TYPES)
    return _recbole(names) or _jodie(names) or _ldbc(names, delimiter)


def system_column(name: str) -> tuple[str, str | None]:
    """Split Neo4j's `who:START_ID(Person)` or Neptune's `~from` into its keyword and id space."""
    found = _SYSTEM.fullmatch(re.sub(r"\{.*\}", "", name))
    return ((found[1] or found[2]).lower(), found[3]) if found else ("", None)


def is_jodie(names: Sequence[str]) -> bool:
    return list(names[4:]) == ["comma_separated_list_of_features"]


def property_names(names: Sequence[str]) -> list[str | None]:
    """Return the names less the types of Neo4j, Neptune and RecBole, or None for `:IGNORE`."""
    if is_jodie(names):
        return [*names[:4], VECTOR]
    if not (any(system_column(name)[0] for name in names) or all(map(_RECBOLE.fullmatch, names))):
        return list(names)
    parts = (name.partition(":") for name in names)
    return [None if kind.lower() == "ignore" else key or kind for key, _, kind in parts]


def id_pair(names: Sequence[str]) -> Roles | None:
    """Take the only two names like `userId` for the ends, in order unless their words say more."""
    stems, roles = _id_stems(names), list(EDGE_NAMES.roles(names))
    if len(stems) != 2 or set(ENDS) & set(roles):
        return None
    first, second = stems
    words = re.findall("[A-Z]?[a-z]+|[A-Z]+", stems[first])
    turned = "destination" in EDGE_NAMES.roles(words) or "end" in map(str.lower, words)
    roles[first], roles[second] = ENDS[::-1] if turned else ENDS
    return tuple(roles)


def _id_stems(names: Sequence[str]) -> dict[int, str]:
    return {i: found[1] for i, name in enumerate(names) if (found := _ID.fullmatch(name))}


def _graph_database(names: Sequence[str]) -> NamedRoles | None:
    """Neo4j and Neptune mark their own columns. The others are properties, as `name:type`."""
    if sum(":" in name or "~" in name for name in names) < 2:
        return None
    columns = list(map(system_column, names))
    keywords = _NEPTUNE if ("from", None) in columns else _NEO4J
    own = [keywords.get(keyword) for keyword, _ in columns]
    if not set(ENDS) <= set(own):
        return None
    free = {"type", *ATTRIBUTES} - set(own)
    for index, name in enumerate(names):
        key, _, kind = name.partition(":")
        if not own[index] and kind.lower() != "ignore" and EDGE_NAMES.role(key) in free:
            own[index] = EDGE_NAMES.role(key)
    return NamedRoles(tuple(own), {i: space for i, (_, space) in enumerate(columns) if space})


def _recbole(names: Sequence[str]) -> NamedRoles | None:
    bare = [found[1] for found in map(_RECBOLE.fullmatch, names) if found]
    if len(bare) < len(names):
        return None
    roles = tuple(_RECBOLE_ROLES.get(name) or EDGE_NAMES.role(name) for name in bare)
    if set(ENDS) <= set(roles):
        return NamedRoles(roles)
    if {"user_id", "item_id"} <= set(bare):
        bare = [
            name if name in ("user_id", "item_id") else name.removesuffix("_id") for name in bare
        ]
    pair = id_pair(bare)
    return NamedRoles(pair, _id_stems(bare)) if pair else None


def _jodie(names: Sequence[str]) -> NamedRoles | None:
    if not is_jodie(names):
        return None
    return NamedRoles((*ENDS, "time", None, None), {0: "user", 1: "item"})


def _ldbc(names: Sequence[str], delimiter: str | None) -> NamedRoles | None:
    """`Person.id|Post.id`, or in later releases `creationDate|Person1Id|Person2Id`."""
    is_dotted = sum(name.endswith(".id") for name in names) == 2
    if (
        not (is_dotted or names[0] == _LDBC_TIMES[0])
        or "id" in names
        or not (pair := id_pair(names))
    ):
        return None
    roles = tuple("time" if n in _LDBC_TIMES else role for n, role in zip(names, pair, strict=True))
    spaces = {index: stem.rstrip("12") for index, stem in _id_stems(names).items()}
    # A query's result has such names too, as `a.id,b.id`, but they are no types.
    are_types = all(
        re.fullmatch("[A-Z][A-Za-z]+", s) and not EDGE_NAMES.role(s) for s in spaces.values()
    )
    return NamedRoles(roles, spaces if are_types and delimiter in ("|", None) else {})
