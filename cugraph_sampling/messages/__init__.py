"""Message passing on torch's operators, for `update_all` and for the layers of `nn`.

Its modules import torch. They may import `function`, `graphs`, `engine` and `core`.
"""
