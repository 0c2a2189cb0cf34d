"""What the GPU has been asked to do since a test last cleared the log."""

from dataclasses import dataclass, field


@dataclass
class Log:
    launches: list = field(default_factory=list)  # our kernels, with their argument kinds
    # The names of CuPy's kernels, and "memset", "sort", "argsort", "lexsort" and "cub_...".
    operations: list = field(default_factory=list)
    uploads: int = 0
    copies: int = 0  # from the device to the device
    read_backs: int = 0  # times that the host waited for the device
    values_read: int = 0  # CuPy's copies have no type, and count one value for every 8 bytes
    allocations: int = 0  # CuPy's requests for device memory, whichever pool or allocator serves
    mallocs: int = 0  # the requests that reached the driver
    device_bytes: int = 0  # all that were allocated, freed or not

    # Only the emulated GPU knows these.
    peak_bytes: int = 0  # the most in use at once, workspaces included
    pinned_bytes: int = 0  # the largest staging buffer, which CuPy keeps for good

    def clear(self):
        self.__init__()


log = Log()
