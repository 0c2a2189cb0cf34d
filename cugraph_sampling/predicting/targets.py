"""Turn each task's labels into the numbers that a model is trained on."""

from itertools import chain
from typing import Any, NamedTuple, cast

import numpy as np

from ..core.devices import Array
from ..core.errors import InvalidValueError, listing
from ..dataloading.examples import Examples

TASKS = "binary", "multiclass", "multilabel", "regression"


class Target(NamedTuple):
    """What a model's outputs stand for."""

    task: str
    classes: list[Any] | None = None
    center: float = 0  # a regression's label is `center + output * scale`
    scale: float = 1

    @property
    def width(self) -> int:
        return len(self.classes) if self.classes and self.task != "binary" else 1


def encode(task: str, train: Examples, valid: Examples) -> tuple[Target, Array]:
    """Return the target, and the values of the training rows and then of the validation rows."""
    what = f"The label {listing(train.label_names)}"
    parts = cast(list[Array], [train.labels, valid.labels])
    if task == "multilabel":
        return _multilabel(parts, train.label_names, what)
    if any(part.ndim > 1 or isinstance(part[0], list) for part in parts):
        raise InvalidValueError(f"{what} has several values in a row. Use task='multilabel'.")
    if task == "regression":
        if not all(part.dtype.kind in "biuf" and np.isfinite(part).all() for part in parts):
            raise InvalidValueError(f"{what} must hold finite numbers for a regression.")
        numbers = np.concatenate(parts).astype(np.float64)
        center = float(np.median(numbers[: len(train)]))
        scale = float(np.abs(numbers[: len(train)] - center).mean()) or 1
        return Target(task, None, center, scale), ((numbers - center) / scale)[:, None]
    labels = [*parts[0].tolist(), *parts[1].tolist()]
    classes = _classes(labels, what)
    if len(set(labels[: len(train)])) < 2:
        raise InvalidValueError(f"{what} is {labels[0]!r} in all training rows. Give two classes.")
    if task == "binary" and len(classes) > 2:
        raise InvalidValueError(
            f"{what} has the values {listing(classes)}. Give two, or choose another task."
        )
    code = {label: n for n, label in enumerate(classes)}
    codes = np.array([code[label] for label in labels])
    return Target(task, classes), codes[:, None] if task == "binary" else codes


def _multilabel(parts: list[Array], names: list[Any], what: str) -> tuple[Target, Array]:
    """A row has 0 or 1 for each class, or else lists its classes."""
    rows = [*parts[0].tolist(), *parts[1].tolist()]
    if not all(isinstance(row, list) for row in rows):
        raise InvalidValueError(
            f"{what} has one value in a row. For 'multilabel', give lists or several columns."
        )
    classes, widths = _classes(list(chain(*rows)), what), set(map(len, rows))
    if set(classes) <= {0, 1} and len(widths) == 1:
        is_named = widths == {len(names)}
        return Target("multilabel", names if is_named else list(range(*widths))), np.array(rows)
    if len(names) > 1:
        raise InvalidValueError(f"{what} has the values {listing(classes)}. Give 0 or 1.")
    if set(classes) <= {0, 1} and any(len(set(row)) < len(row) for row in rows):
        raise InvalidValueError(
            f"{what} has lists of {min(widths)} to {max(widths)} flags. Give every row 0 or 1 for "
            "each class, or else list each of its classes once."
        )
    code, values = {name: n for n, name in enumerate(classes)}, np.zeros((len(rows), len(classes)))
    for own, row in zip(values, rows, strict=True):
        own[[code[name] for name in row]] = 1
    return Target("multilabel", classes), values


def _classes(labels: list[Any], what: str) -> list[Any]:
    found = [own.item() if isinstance(own, np.generic) else own for own in set(labels)]
    are_whole = all(isinstance(own, int | float) and own % 1 == 0 for own in found)
    if not (found and (are_whole or all(isinstance(own, str) for own in found))):
        raise InvalidValueError(
            f"{what} has the values {listing(found)}. Classes are all text, or all integers or "
            "truth values. For other numbers, use task='regression'."
        )
    return sorted(found)
