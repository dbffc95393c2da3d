"""A container's limits, as each layout of cgroups shows them."""

import os
from pathlib import Path

import pytest
from support import write

from w2v_cli import W2VError
from w2v_cli.files import machine

V1 = {"cpu/cpu.cfs_quota_us": "250000", "cpu/cpu.cfs_period_us": "100000", "memory/memory.limit_in_bytes": "1048576"}


@pytest.fixture(autouse=True)
def invented_machine(monkeypatch):
    monkeypatch.setattr(machine, "_MEMBERSHIP", Path("membership"))
    monkeypatch.setattr(machine, "_CGROUPS", Path("groups"))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.delenv("W2V_NO_MEMORY_CHECK", raising=False)


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/\n", {"cpu.max": "250000 100000\n", "memory.max": "1048576\n"}),
        (
            "0::/jobs/7/step\n",
            {"jobs/cpu.max": "300 100", "jobs/7/cpu.max": "max 100", "jobs/7/memory.max": "1048576"}
            | {"jobs/7/step/memory.max": "max", "jobs/memory.max": "9999999", "jobs/8/memory.max": "1"},
        ),
        ("4:memory:/docker/1f\n2:cpu,cpuacct:/docker/1f\n0::/\n", V1),
        (
            "4:memory:/job\n2:cpu:/job\n",
            {name.replace("/", "/job/"): value for name, value in V1.items()} | V1 | {"cpu/cpu.cfs_quota_us": "-1"},
        ),
    ],
    ids=["v2", "nested v2", "v1 container", "nested v1"],
)
def test_the_tightest_limit_holds_and_can_be_overridden(membership, files, monkeypatch):
    write("membership", membership)
    for name, value in files.items():
        write(f"groups/{name}", value)
    assert machine.usable_cpus() == 3
    machine.require_memory(1 << 20, "it", "shrink it")
    with pytest.raises(W2VError, match="needs 2.00 MiB of memory and 1.00 MiB is available.*W2V_NO_MEMORY_CHECK=1"):
        machine.require_memory(2 << 20, "it", "shrink it")
    monkeypatch.setenv("W2V_NO_MEMORY_CHECK", "1")
    machine.require_memory(2 << 20, "it", "shrink it")


def test_no_cgroups():
    assert machine.usable_cpus() == 64
