"""Finds the role of each column, from a header's names or from `columns=`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ..core.errors import InvalidValueError, unknown_name
from .errors import excerpt, option

Roles = tuple[str | None, ...]  # by position; None for a column that is not read

ENDS = ("source", "destination")
END_TYPES = ("source_type", "destination_type")
TYPES = ("type", *END_TYPES)
ATTRIBUTES = ("weight", "time")
_SKIP = ("skip", "-", "_")


@dataclass(frozen=True)
class HeaderNames:
    """Says which header names stand for which role, in one kind of table."""

    names: Mapping[str, str]  # role: its names, with spaces between
    required: tuple[str, ...]
    remedy: str

    def role(self, name: str) -> str | None:
        key = re.sub(r"[\s_#%-]", "", name).casefold()
        return next((role for role, names in self.names.items() if key in names.split()), None)

    def roles(self, names: Iterable[str]) -> Roles:
        return tuple(map(self.role, names))

    def is_header(self, cells: Iterable[str]) -> bool:
        return set(self.required) <= set(self.roles(cells))

    def is_one_line(self, role: str) -> bool:
        """Tell whether a line break beside a delimiter in this column means an unclosed quote."""
        return True

    def fault(self, roles: Roles) -> str | None:
        for role in self.names:
            if roles.count(role) > 1:
                return f"more than one {role} column"
        needed = self.required + (END_TYPES if set(END_TYPES) & set(roles) else ())
        return next((f"no {role} column" for role in needed if role not in roles), None)


EDGES = HeaderNames(
    {
        "source": "source src head from subject sourceid srcid fromnodeid node1 id1",
        "destination": "destination dst dest tail to target object "
        "destinationid dstid targetid tonodeid node2 id2",
        "type": "type edgetype etype relation relationtype rel predicate metaedge",
        "weight": "weight",
        "time": "time timestamp date",
        "source_type": "sourcetype srctype headtype fromtype",
        "destination_type": "destinationtype dsttype tailtype totype targettype",
    },
    required=ENDS,
    remedy="Name every column in order, with skip for one to leave out, as in "
    f"{option('columns', ['source', 'type', 'destination'])}.",
)

NODES = HeaderNames(
    {"id": "id nodeid node", "type": "type nodetype ntype kind"},
    required=("id",),
    remedy="A node table needs a header with one id column, and may have one type or kind column.",
)


def stated_roles(columns: str | Sequence[str | None]) -> Roles:
    names = columns.split(",") if isinstance(columns, str) else list(columns)
    roles = tuple(map(_stated_role, names))
    if fault := EDGES.fault(roles):
        raise InvalidValueError(f"The columns {excerpt(names)} have {fault}. {EDGES.remedy}")
    return roles


def _stated_role(name: str | None) -> str | None:
    if name is None or str(name).strip().casefold() in _SKIP:
        return None
    if role := EDGES.role(str(name)):
        return role
    raise unknown_name("column", name, [*EDGES.names, _SKIP[0]])
