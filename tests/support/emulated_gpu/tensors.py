"""Tensors on the emulated GPU, for a torch that may have been built without CUDA.

Such a tensor is a host tensor whose storage carries an `Allocation`. A torch function mode makes
it report "cuda:0", refuses what CUDA refuses, and queues each operation on torch's current stream.
"""

import contextlib

import cupy
import torch
from torch.overrides import TorchFunctionMode
from torch.utils import checkpoint

from . import memory, streams
from .accounts import log
from .refusals import refuse_as_cuda_does
from .threads import in_every_thread

CUDA = torch.device("cuda:0")
_PLACE = {"device": CUDA, "is_cuda": True, "is_cpu": False}
_READ_BACK = {"tolist", "item", "equal", "__bool__", "__int__", "__float__", "__index__"}
_TAKE_HOST_TENSORS = {"__getitem__", "__setitem__", "copy_", "_has_compatible_shallow_copy_type"}
_NO_WORK = {"device", "_parse_to", "__set__", "requires_grad_", "detach_", "backward"}
_IN_PLACE = {"__setitem__", "__iadd__", "__isub__", "__imul__", "__itruediv__"}
_from_dlpack = torch.from_dlpack


def allocation_of(value):
    with torch._C.DisableTorchFunction():
        if isinstance(value, torch.Tensor) and value.layout == torch.strided:
            return getattr(value.untyped_storage(), "allocation", None)
    return None


def as_tensor(array):
    """`torch.from_dlpack`, whose consumer waits for the producer's stream."""
    if not isinstance(array, cupy.ndarray):
        return _from_dlpack(array)
    array.__dlpack__(stream=streams.of_torch().ptr or None, max_version=(1, 0))
    allocation = memory.allocation_at(array.data.ptr) if array.size else memory.Allocation()
    with torch._C.DisableTorchFunction():
        tensor = torch.from_numpy(memory.view_of(array))
        tensor.untyped_storage().allocation = allocation
        tensor.untyped_storage().is_borrowed = True
    return tensor


def as_device_array(tensor):
    """`cupy.from_dlpack`."""
    assert allocation_of(tensor), "the tensor is on the host"
    streams.of_cupy().wait_event(streams.of_torch().record())
    with torch._C.DisableTorchFunction():
        host = tensor.numpy()
        if not host.size:
            return cupy.empty(host.shape, host.dtype)
        unowned = cupy.cuda.UnownedMemory(tensor.data_ptr(), host.nbytes, tensor, 0)
    return cupy.ndarray(host.shape, host.dtype, cupy.cuda.MemoryPointer(unowned, 0), host.strides)


class CudaMode(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), options=None):
        name, options = getattr(function, "__name__", ""), dict(options or {})
        if name == "__get__":
            return _attribute(function, args[0])
        if name in _NO_WORK:
            return function(*args, **options)
        if name in ("to", "cuda", "cpu"):
            return _moved(name, *args, **options)
        given = _tensors_in((args, options))
        blocks = [block for block in map(allocation_of, given) if block]
        to_gpu = bool(blocks)
        if options.get("device") is not None:
            to_gpu, options["device"] = _is_cuda(options["device"]), "cpu"
        elif blocks and name not in _TAKE_HOST_TENSORS:
            _refuse_host_tensors(name, given)
        if not (blocks or to_gpu):
            return function(*args, **options)
        if name in ("numpy", "__array__"):
            raise TypeError("can't convert cuda:0 device type tensor to numpy")
        if name in ("__getitem__", "__setitem__") and not allocation_of(args[0]):
            raise RuntimeError("indices should be either on cpu or on the same device")
        result = function(*args, **options)
        refuse_as_cuda_does(name, args, options, result)
        if name in _READ_BACK:
            _read_back(name, args[0])
        elif name in _IN_PLACE or (name.endswith("_") and not name.endswith("__")):
            changed = filter(None, map(allocation_of, _tensors_in(args[0] if args else options)))
            memory.queue(streams.of_torch(), name, blocks, list(changed))
        elif to_gpu:
            result = result.clone() if any(result is x for x in given) and not blocks else result
            made = [_allocate(x) for x in _tensors_in(result) if not allocation_of(x)]
            if made:
                memory.queue(streams.of_torch(), name, blocks, made * (name != "empty"))
        return result


def _attribute(getter, tensor):
    if allocation_of(tensor) and getter.__self__.__name__ in _PLACE:
        return _PLACE[getter.__self__.__name__]
    value = getter(tensor)
    if allocation_of(tensor) and isinstance(value, torch.Tensor) and not allocation_of(value):
        _allocate(value)  # a gradient, which autograd made out of this mode's sight
    return value


def _moved(name, tensor, *args, **options):
    source = allocation_of(tensor)
    to_gpu, dtype = {"cuda": True, "cpu": False}.get(name, bool(source)), None
    for target in (*args, options.get("device"), options.get("dtype")):
        if isinstance(target, torch.Tensor):
            to_gpu, dtype = bool(allocation_of(target)), target.dtype
        elif isinstance(target, torch.dtype):
            dtype = target
        elif isinstance(target, str | torch.device) or type(target) is int:
            to_gpu = _is_cuda(target)
    crosses = to_gpu != bool(source)
    result = tensor.to(dtype or tensor.dtype, copy=crosses or options.get("copy", False))
    if to_gpu and result is not tensor:
        memory.queue(streams.of_torch(), "to", [source] if source else [], [_allocate(result)])
        if crosses and not options.get("non_blocking"):
            _wait_for(streams.of_torch())
    elif crosses:
        _read_back("to", tensor)
    return result


def _is_cuda(device):
    return type(device) is int or torch.device(device).type == "cuda"


def _tensors_in(value):
    if isinstance(value, dict | tuple | list):
        parts = value.values() if isinstance(value, dict) else value
        return [tensor for part in parts for tensor in _tensors_in(part)]
    return [value] if isinstance(value, torch.Tensor) else []


def _refuse_host_tensors(name, given):
    if any(tensor.ndim and not allocation_of(tensor) for tensor in given):
        raise RuntimeError(f"Expected all tensors of {name} to be on the same device")


def _allocate(tensor):
    storage = tensor.untyped_storage()
    storage.allocation = memory.Allocation(storage.nbytes(), memory.of_torch, streams.of_torch())
    if storage.nbytes():
        memory.on_device.add(storage.data_ptr(), storage.nbytes(), storage.allocation)
    return storage.allocation


def _read_back(name, tensor):
    memory.queue(streams.of_torch(), name, [allocation_of(tensor)])
    _wait_for(streams.of_torch())
    log.values_read += tensor.numel()


def _wait_for(stream):
    log.read_backs += 1
    stream.synchronize()


def _record_stream(tensor, stream):
    if not hasattr(tensor.untyped_storage(), "is_borrowed"):  # torch skips others' memory
        allocation_of(tensor).recorded.add(stream.cuda_stream)


class TorchStream:
    """`torch.cuda.Stream` and `ExternalStream`."""

    device = CUDA

    def __init__(self, handle=None, device=None):
        self.stream = streams.Stream() if handle is None else streams.by_handle[handle]
        self.cuda_stream = self.stream.ptr
        self.record_event, self.wait_event = self.stream.record, self.stream.wait_event

    def synchronize(self):
        _wait_for(self.stream)

    def wait_stream(self, other):
        self.wait_event(other.record_event())


@contextlib.contextmanager
def _as_current(stream):
    streams.of_torch.stack.append(stream.stream)
    try:
        yield
    finally:
        streams.of_torch.stack.pop()


@contextlib.contextmanager
def installed(patch):
    """The mode holds in this thread, and in those that start meanwhile."""
    # A checkpoint compares devices in the backward pass, which runs out of this mode's sight.
    patch.setitem(checkpoint._allowed_determinism_checks_to_fns, "default", lambda x: x.shape)
    patch.setattr(cupy, "from_dlpack", as_device_array)
    patch.setattr(torch, "from_dlpack", as_tensor)
    patch.setattr(torch.Tensor, "record_stream", _record_stream)
    for name, stand_in in {
        "Stream": TorchStream,
        "ExternalStream": lambda handle, device=None: TorchStream(handle or None),  # as in torch
        "default_stream": lambda device=None: TorchStream(streams.default.ptr),
        "stream": _as_current,
        "current_stream": lambda device=None: TorchStream(streams.of_torch().ptr),
        "synchronize": lambda device=None: cupy.cuda.runtime.deviceSynchronize(),
        "is_initialized": lambda: True,
        "empty_cache": memory.of_torch.free_all_blocks,
    }.items():
        patch.setattr(torch.cuda, name, stand_in)
    with in_every_thread(CudaMode):
        yield
