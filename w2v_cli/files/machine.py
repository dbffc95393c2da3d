"""What this process may use, a container's limits included."""

import math
import os
from pathlib import Path

import psutil

from w2v_cli.errors import W2VError


def _cgroup_limit(name: str) -> list[int]:
    try:
        return [int(field) for field in Path("/sys/fs/cgroup", name).read_text().split()]
    except (OSError, ValueError):  # no cgroup, or "max"
        return []


def usable_cpus() -> int:
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota = _cgroup_limit("cpu.max")
    return min(cpus, math.ceil(quota[0] / quota[1])) if quota else cpus


def require_memory(size: int, what: str, fix: str) -> None:
    """Refuse an allocation that would get the process killed later, when its pages are touched."""
    available = min([psutil.virtual_memory().available, *_cgroup_limit("memory.max")])
    if size > available:
        raise W2VError(f"{what} needs {in_units(size)} of memory and {in_units(available)} is available; {fix}")


def in_units(size: float) -> str:
    return f"{size / 2**30:,.1f} GiB" if size >= 2**30 else f"{size / 2**20:,.2f} MiB"
