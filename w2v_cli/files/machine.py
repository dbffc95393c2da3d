"""The CPUs and the memory that this process may use, within the limits of any container."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

from w2v_cli.errors import W2VError

_MEMBERSHIP = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")
_UNCHECKED = "W2V_NO_MEMORY_CHECK"


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:  # The system is not Linux, or it lacks this controller.
        return ""


def _cgroup_limits(controller: str, v2: list[str], v1: list[str]) -> Iterator[list[int]]:
    """Yield the numbers of each limit that this process's cgroup, or one above it, sets for a controller.

    `v2` and `v1` name the files that hold the numbers in each version of cgroups.
    """
    for line in _read(_MEMBERSHIP).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            root = _CGROUPS
            names = v2
        elif controller in controllers.split(","):
            root = _CGROUPS / controller
            names = v1
        else:
            continue
        own_group = Path(path.lstrip("/"))
        for group in (own_group, *own_group.parents):
            fields = " ".join(_read(root / group / name) for name in names).split()
            if fields and all(map(str.isdecimal, fields)):  # A group without a limit has "max" or -1.
                yield list(map(int, fields))


def usable_cpus() -> int:
    """Return the number of CPUs that this process's affinity and CPU quota let it keep busy."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = _cgroup_limits("cpu", ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"])
    return min([cpus, *(math.ceil(quota / period) for quota, period in quotas)])


def require_memory(size: int, what: str, fix: str) -> None:
    """Refuse an allocation that would get the process killed later, when its pages are touched."""
    limits = _cgroup_limits("memory", ["memory.max"], ["memory.limit_in_bytes"])
    available = min([psutil.virtual_memory().available, *(limit for (limit,) in limits)])
    if size > available and os.environ.get(_UNCHECKED, "") in ("", "0"):
        raise W2VError(
            f"{what} needs {in_units(size)} of memory and {in_units(available)} is available; {fix} "
            f"({_UNCHECKED}=1 tries anyway)"
        )


def in_units(size: float) -> str:
    """Return a number of bytes in MiB or GiB, for a message."""
    return f"{size / 2**30:,.1f} GiB" if size >= 2**30 else f"{size / 2**20:,.2f} MiB"
