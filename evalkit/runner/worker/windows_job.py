"""On Windows, which has no keeper, ties the life of a worker's descendants to the worker's own."""

import ctypes
import struct
import sys

# From Windows' headers.
_EXTENDED_LIMIT_INFORMATION = 9
_KILL_ON_JOB_CLOSE = 0x2000
_LIMITS_FORMAT = "qqINNINII0q6Q4N"  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION; the third field has the flags
_FLAGS_OFFSET = 16
_THIS_PROCESS = -1


def end_children_with_worker() -> None:
    """Put this process in a job that Windows ends, with all that is in it, when this process ends."""
    if sys.platform == "win32":
        kernel = ctypes.WinDLL("kernel32")
        kernel.CreateJobObjectW.restype = ctypes.c_void_p
        job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))  # its only handle, which stays open
        limits = ctypes.create_string_buffer(struct.calcsize(_LIMITS_FORMAT))
        struct.pack_into("I", limits, _FLAGS_OFFSET, _KILL_ON_JOB_CLOSE)
        kernel.SetInformationJobObject(job, _EXTENDED_LIMIT_INFORMATION, limits, len(limits))
        kernel.AssignProcessToJobObject(job, ctypes.c_void_p(_THIS_PROCESS))
