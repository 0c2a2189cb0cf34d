"""Give each of a loader's workers a CUDA stream, so that sampling overlaps training.

CuPy and torch both return a freed block to the stream that allocated it, at once. A batch is
allocated by a worker and read by the caller, so the worker could overwrite rows that the caller's
kernels have yet to read. Only torch can be told of a second reader (`record_stream`), and so a
worker's CuPy arrays take their memory from torch.
"""

import contextlib
import weakref
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

from ...api.typed_edges import TypedEdges, contents_of
from ...core.aliases import Tensor
from ...core.devices import Device, Gpu
from ...core.errors import TooLargeError
from ...core.ids import is_tensor
from ...graphs.features.tensors import torch

if TYPE_CHECKING:
    from torch.cuda import Stream as TorchStream

# Freed memory is kept per stream, so new streams for each epoch would strand it.
_idle_streams: defaultdict[Device, list[Any]] = defaultdict(list)


class Finished(NamedTuple):
    """A job's result, and the memory that CuPy took for it."""

    result: object
    blocks: list["weakref.ref[Tensor]"]


class SideStreams:
    """Workers call `run` for each batch, and the caller's thread passes that to `hand_over`."""

    def __init__(self, gpu: Gpu, alternate: bool) -> None:
        self._gpu, self._alternate = gpu, alternate
        self._note_callers_streams()

    def run(self, job: Callable[[], object]) -> Finished:
        """Run a job after what the caller has queued. On return, any stream may read its work."""
        cuda, blocks = self._gpu.xp.cuda, list[weakref.ref[Tensor]]()

        def allocate(size: int) -> object:
            blocks.append(weakref.ref(block := self._block(size)))
            memory = cuda.UnownedMemory(block.data_ptr(), size, block, self._gpu.index)
            return cuda.MemoryPointer(memory, 0)

        with self._gpu.allocating(allocate), self._gpu.activate(), self._own_stream() as stream:
            for callers in self._callers:  # features may still be on their way
                stream.wait_stream(callers)
            try:
                return Finished(job(), blocks)
            finally:
                stream.synchronize()

    def hand_over(self, finished: Finished) -> object:
        """Return the result, whose memory is not reused before the caller's kernels have ended."""
        self._note_callers_streams()
        for tensor in (*(block() for block in finished.blocks), *_tensors_in(finished.result)):
            if tensor is not None and tensor.device == self._callers[0].device:
                for stream in self._callers:
                    tensor.record_stream(stream)
        return finished.result

    def _note_callers_streams(self) -> None:
        with self._gpu.activate():
            self._callers_cupy_stream = self._gpu.xp.cuda.get_current_stream()
        own = torch().cuda.current_stream(self._gpu.name)
        same = own.cuda_stream == self._callers_cupy_stream.ptr
        self._callers = [own] if same else [own, self._in_torch(self._callers_cupy_stream)]

    @contextlib.contextmanager
    def _own_stream(self) -> Iterator["TorchStream"]:
        """Make one stream current in both libraries, and give torch's view of it."""
        with contextlib.ExitStack() as context:
            stream = self._callers_cupy_stream
            if self._alternate:
                try:
                    stream = _idle_streams[self._gpu].pop()
                except IndexError:
                    stream = self._gpu.xp.cuda.Stream(non_blocking=True)
                context.callback(_idle_streams[self._gpu].append, stream)
            with stream, torch().cuda.stream(in_torch := self._in_torch(stream)):
                yield in_torch

    def _in_torch(self, stream: Any) -> "TorchStream":
        if not stream.ptr:  # ExternalStream would take 0 to ask for a new stream
            return torch().cuda.default_stream(self._gpu.name)
        return torch().cuda.ExternalStream(stream.ptr, self._gpu.name)

    def _block(self, size: int) -> Tensor:
        try:
            return torch().empty(size, dtype=torch().uint8, device=self._gpu.name)
        except torch().cuda.OutOfMemoryError as error:
            raise TooLargeError(
                f"{size:,} bytes for a batch do not fit on {self._gpu.name}. "
                "Use fewer seeds, a smaller fanout or fewer workers."
            ) from error


def _tensors_in(result: object) -> Iterator[Tensor]:
    """Yield the dense tensors in graphs, blocks, collections and the attributes of objects."""
    pending: list[Any] = [result]
    seen: dict[int, object] = {}  # it holds the values, so that no id is used twice
    while pending:
        if id(value := pending.pop()) in seen:
            continue
        seen[id(value)] = value
        if is_tensor(value):
            if value.layout == torch().strided:
                yield value
        elif isinstance(value, TypedEdges):
            for features in contents_of(value).feature_sets:
                for feature in features.features.values():
                    pending += [column.values for column in feature.columns.values()]
        elif isinstance(value, Mapping):
            pending += value.values()
        elif isinstance(value, list | tuple | set | frozenset | deque):
            pending += value
        elif not isinstance(value, type | ModuleType | FunctionType):
            pending += getattr(value, "__dict__", {}).values()
            for kind in type(value).__mro__:
                pending += [getattr(value, slot, None) for slot in vars(kind).get("__slots__", ())]
