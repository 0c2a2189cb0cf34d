"""Random streams: the 64-bit keys from which every draw is computed."""

import contextlib
import os
import secrets
import threading
from collections.abc import Iterator

from .arguments import whole_number
from .threads import current

_MASK = 2**64 - 1


def word(key: int, index: int) -> int:
    """Output number `index` of SplitMix64 seeded with `key`."""
    z = (key + (index + 1) * 0x9E3779B97F4A7C15) & _MASK
    z = ((z ^ (z >> 30)) * 0xBF58476D1CE4E5B9) & _MASK
    z = ((z ^ (z >> 27)) * 0x94D049BB133111EB) & _MASK
    return z ^ (z >> 31)


def root_of(random_state: object, name: str = "random_state") -> int:
    """The key of a random state, which may be an integer of any size."""
    rest, key = whole_number(random_state, name, least=0), 0
    while True:
        key, rest = word(key, rest & _MASK), rest >> 64
        if not rest:
            return key


class Streams:
    """The successive streams of one key. Threads may share it."""

    def __init__(self, root: int) -> None:
        self.root = root
        self._taken = 0

    def take(self) -> int:
        with _taking:
            number, self._taken = self._taken, self._taken + 1
        return word(self.root, number)


_taking = threading.Lock()
_global = Streams(secrets.randbits(64))
_seeded = False


def seed(val: int) -> None:
    """Seed every later call, sampler and loader that is given no `random_state`."""
    global _global, _seeded
    _global, _seeded = Streams(root_of(val)), True


def _reseed_child() -> None:
    global _global, _taking
    _taking = threading.Lock()
    if not _seeded:  # or every forked worker would draw the same "random" samples
        _global = Streams(secrets.randbits(64))


os.register_at_fork(after_in_child=_reseed_child)


def streams_of(random_state: object) -> Streams | None:
    return None if random_state is None else Streams(root_of(random_state))


def next_stream(own: Streams | None = None) -> int:
    """The next stream of the batch that this thread samples, else of `own`, else of `seed`."""
    streams: Streams = current.streams or own or _global
    return streams.take()


def stream_for(random_state: object) -> int:
    """The stream of a plain function, which is pure when it is given a state."""
    return next_stream() if random_state is None else word(root_of(random_state), 0)


@contextlib.contextmanager
def bound_to(root: int) -> Iterator[None]:
    """Make the random calls of this thread take the streams of `root`."""
    outer, current.streams = current.streams, Streams(root)
    try:
        yield
    finally:
        current.streams = outer
