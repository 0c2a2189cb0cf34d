"""Tells an exit handler how the script ended. Python shows it no exit status."""

import dis
import sys
import threading
from types import FrameType


def script_frame() -> FrameType | None:
    """Return the main thread's outermost frame, which keeps its last instruction once it ends."""
    frame = sys._current_frames().get(threading.main_thread().ident or 0)  # noqa: SLF001
    while frame and frame.f_back:
        frame = frame.f_back
    return frame


def ran_to_its_end(frame: FrameType | None) -> bool:
    """Tell a script that returned from one that `sys.exit` or an error cut short."""
    return frame is None or dis.opname[frame.f_code.co_code[frame.f_lasti]].startswith("RETURN")
