"""What this process may use, a container's limits included."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

from w2v_cli.errors import W2VError

_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_UNCHECKED = "W2V_NO_MEMORY_CHECK"


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:  # not Linux, or no such controller
        return ""


def _cgroup_limits(controller: str, v2: list[str], v1: list[str]) -> Iterator[list[int]]:
    """The numbers in these files, for our cgroup and each one above it that sets a limit."""
    for line in _read(_MEMBERSHIP).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            root, names = (_CGROUPS / controller, v1) if controllers else (_CGROUPS, v2)
            for group in (ours := Path(path.lstrip("/")), *ours.parents):
                fields = " ".join(_read(root / group / name) for name in names).split()
                if fields and all(map(str.isdecimal, fields)):  # no limit reads "max" or -1
                    yield list(map(int, fields))


def usable_cpus() -> int:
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
    return f"{size / 2**30:,.1f} GiB" if size >= 2**30 else f"{size / 2**20:,.2f} MiB"
