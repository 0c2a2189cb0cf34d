"""How much host memory this process can still get."""

import contextlib
import os
import resource
from pathlib import Path


def free_host_bytes() -> int:
    page = os.sysconf("SC_PAGE_SIZE")
    limits = [os.sysconf("SC_PHYS_PAGES") * page]
    with contextlib.suppress(OSError, IndexError):  # Linux says more
        limits.append(1024 * int(_read("/proc/meminfo").split("MemAvailable:")[1].split()[0]))
        address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
        if address_space != resource.RLIM_INFINITY:
            limits.append(address_space - page * int(_read("/proc/self/statm").split()[0]))
    with contextlib.suppress(OSError, ValueError):  # a container without a limit reads "max"
        limits.append(int(_read("/sys/fs/cgroup/memory.max")))
    return max(min(limits), 0)


def _read(path: str) -> str:
    return Path(path).read_text()
