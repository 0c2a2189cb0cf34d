"""Sample a graph whose parts lie in the ranks of a torch.distributed job."""

from ..core.absent import stands_in_for_dgl
from .graph import load

__all__ = ["load"]
stands_in_for_dgl(__name__)
