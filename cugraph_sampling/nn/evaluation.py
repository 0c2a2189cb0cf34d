"""Run every module that a thread calls in evaluation mode, also those inside plain functions."""

import contextlib
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from torch import nn
from torch.nn.modules.module import register_module_forward_pre_hook
from torch.overrides import TorchFunctionMode

from ..core.errors import InvalidValueError
from ..core.sharing import SharedLock

# Threads may evaluate one module at once. The first notes its mode, and the last restores it.
_lock = SharedLock()
_holders = Counter[nn.Module]()
_was_training: dict[nn.Module, bool] = {}


@contextlib.contextmanager
def evaluating(layers: Iterable[object]) -> Iterator[None]:
    """Evaluate the layers and all modules that this thread calls, and then restore their modes."""
    thread, held = threading.get_ident(), set[nn.Module]()

    def hold(module: nn.Module, inputs: object = None) -> None:
        if threading.get_ident() != thread or module in held:
            return
        with _lock.writing():
            for part in set(module.modules()) - held:
                _was_training.setdefault(part, part.training)
                _holders[part] += 1
                held.add(part)
            module.eval()

    try:
        for layer in layers:
            if isinstance(module := getattr(layer, "__self__", layer), nn.Module):
                hold(module)
        with register_module_forward_pre_hook(hold), _RefuseTraining():
            yield
    finally:
        with _lock.writing():
            for part in held:
                _holders[part] -= 1
                if not _holders[part]:
                    del _holders[part]
                    part.training = _was_training.pop(part)


class _RefuseTraining(TorchFunctionMode):
    """Catches what no module's mode switches off, as in a method of a module that is not called."""

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        if kwargs.get("training") and kwargs.get("p") != 0:
            raise InvalidValueError(
                f"A layer calls {func.__name__} with training=True, so its result would depend on "
                "chance or on the batch. Call eval() on the model first, or pass training=False. "
                "A batch norm needs running statistics."
            )
        return func(*args, **kwargs)
