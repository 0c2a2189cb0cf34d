"""Sample a graph whose parts lie in the ranks of a torch.distributed job."""

from .graph import load

__all__ = ["load"]
