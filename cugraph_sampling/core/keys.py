"""Random streams: the 64-bit keys from which every draw is computed."""

import contextlib
import os
import secrets
import sys
import threading
from collections.abc import Iterator
from itertools import count

from .arguments import whole_number
from .threads import current

_MASK, _STEP = 2**64 - 1, 0x9E3779B97F4A7C15


def word(key: int, index: int) -> int:
    """Output number `index` of SplitMix64 seeded with `key`."""
    z = (key + (index + 1) * _STEP) & _MASK
    z = ((z ^ (z >> 30)) * 0xBF58476D1CE4E5B9) & _MASK
    z = ((z ^ (z >> 27)) * 0x94D049BB133111EB) & _MASK
    return z ^ (z >> 31)


def delayed(key: int, steps: int) -> int:
    """Return the key whose output number `steps` is the first output of `key`."""
    return (key - steps * _STEP) & _MASK


def root_of(random_state: object, name: str = "random_state") -> int:
    """The key of a random state, which may be an integer of any size."""
    rest, key = whole_number(random_state, name, least=0), 0
    while True:
        key, rest = word(key, rest & _MASK), rest >> 64
        if not rest:
            return key


class KeySequence:
    """The successive streams of one key. Threads may share it."""

    # Defaults for those that an earlier release pickled.
    process = _forks_before = 0
    identity = 0, 0

    def __init__(self, root: int) -> None:
        self.root, self._taken = root, 0
        self.process, self._forks_before = _process, _forks
        self.identity = _process, next(_serials)  # survives pickling, unlike id()

    def reserve(self, last: tuple[int, int] | None) -> tuple[int, int]:
        with _taking:
            number = last[1] if last and last[0] == self.root else self._taken
            self._taken = max(self._taken, number + 1)
        return self.root, number

    def enter_process(self) -> None:
        """Branch off in a worker of torch's DataLoader, since every worker gets the same copy."""
        data = sys.modules.get("torch.utils.data")
        worker = data.get_worker_info() if data else None
        with _taking:
            if worker and self.process != _process:
                # Fork numbers repeat from run to run even if torch is not seeded.
                branch = _fork_number - self._forks_before if _fork_number else worker.seed
                self.root = word(word(self.root, -1), branch)
                self.identity = _process, next(_serials)
            self.process, self._forks_before = _process, _forks


_taking, _serials = threading.Lock(), count(1)
_process = secrets.randbits(64)
_forks = _fork_number = 0  # the forks so far, and the one that made this process
_global = KeySequence(secrets.randbits(64))
_seeded = False
_torch_seed: int | None = None  # the one that `_global` was made from


def seed(val: int) -> None:
    """Seed every call, sampler and loader that is given no `random_state`.

    A loader that exists already follows from its next epoch. Until this is called, they all follow
    `torch.manual_seed`.
    """
    global _global, _seeded
    streams = KeySequence(root_of(val))
    with _taking:
        _global, _seeded = streams, True


def _follow_torch() -> None:
    global _global, _torch_seed
    generator = getattr(sys.modules.get("torch"), "default_generator", None)
    if generator is not None and (wanted := generator.initial_seed()) != _torch_seed:
        streams = KeySequence(word(root_of(wanted), -2))  # apart from `random_state=wanted`
        with _taking:
            if not _seeded and wanted != _torch_seed:
                _global, _torch_seed = streams, wanted


def _count_fork() -> None:
    global _forks
    if not _seeded:
        _follow_torch()
    _forks += 1


def _enter_child() -> None:
    global _global, _taking, _process, _fork_number
    _taking, _process, _fork_number = threading.Lock(), secrets.randbits(64), _forks
    if not _seeded:  # or every forked process would draw the same "random" samples
        branch = _forks - _global._forks_before  # noqa: SLF001
        _global = KeySequence(word(word(_global.root, -1), branch))


os.register_at_fork(before=_count_fork, after_in_child=_enter_child)


def keys_of(random_state: object) -> KeySequence | None:
    return None if random_state is None else KeySequence(root_of(random_state))


def next_key(own: KeySequence | None = None) -> int:
    """The next stream of the batch that this thread samples, else of `own`, else of `seed`."""
    streams: KeySequence | None = current.streams or own
    if streams is None:
        if not _seeded:
            # The check is repeated here to save each batch a Python call.
            generator = getattr(sys.modules.get("torch"), "default_generator", None)
            if generator is not None and generator.initial_seed() != _torch_seed:
                _follow_torch()
        streams = _global
    if streams.process != _process:
        streams.enter_process()
    with _taking:
        number, streams._taken = streams._taken, streams._taken + 1  # noqa: SLF001
    return word(streams.root, number)


def seeding(own: KeySequence | None) -> object:
    """Return a value that changes whenever `own`, or else the global streams, are seeded anew."""
    if own is None and not _seeded:
        _follow_torch()
    streams = own or _global
    streams.enter_process()
    return streams.identity


def reserve(own: KeySequence | None, last: tuple[int, int] | None = None) -> tuple[int, int]:
    """Return the root and the number of the next stream. The same root gives `last` again."""
    seeding(own)
    streams: KeySequence = current.streams or own or _global
    return streams.reserve(last)


def key_for(random_state: object) -> int:
    """The stream of a plain function, which is pure when it is given a state."""
    return next_key() if random_state is None else word(root_of(random_state), 0)


@contextlib.contextmanager
def bound_to(root: int) -> Iterator[None]:
    """Make the random calls of this thread take the streams of `root`."""
    outer, current.streams = current.streams, KeySequence(root)
    try:
        yield
    finally:
        current.streams = outer
