"""What the emulated GPU has been asked to do since a test last cleared the log."""

from dataclasses import dataclass, field


@dataclass
class Log:
    launches: list = field(default_factory=list)  # our kernels, with their argument kinds
    operations: list = field(default_factory=list)  # the names of CuPy's calls that queue work
    read_backs: int = 0  # times that the host waited for the device
    values_read: int = 0
    device_bytes: int = 0  # all that were allocated, freed or not
    peak_bytes: int = 0  # the most in use at once, workspaces included
    pinned_bytes: int = 0  # the largest staging buffer, which CuPy keeps for good

    def clear(self):
        self.__init__()


log = Log()
