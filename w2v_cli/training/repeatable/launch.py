"""Finding out whether this process was started as one of an MPI job, and joining that job.

Importing this module is quick, since every command does so.
"""

import contextlib
import logging
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from w2v_cli.config.user_options import UserOptions
    from w2v_cli.training.repeatable.processes import SingleProcess

log = logging.getLogger(__name__)
# Each launcher sets these variables to a process's rank and to the size of its job. Slurm's come last, because a
# launcher that runs inside a Slurm job passes them on unchanged.
_LAUNCHERS = (
    ("PMI_RANK", "PMI_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMIX_RANK", None),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)


def launched_with_others() -> bool:
    """Whether a launcher says that it started several processes."""
    sizes = (os.environ[size] for _, size in _LAUNCHERS if size and size in os.environ)
    return next(sizes, "1") != "1"


def is_later_rank() -> bool:
    """Whether a launcher says that this process is not the first of several."""
    for rank, size in _LAUNCHERS:
        if rank in os.environ:
            return os.environ[rank] != "0" and (size is None or os.environ.get(size, "1") != "1")
    return False


def joined(user: "UserOptions") -> "contextlib.AbstractContextManager[SingleProcess]":
    """Return the context in which a run's processes work together."""
    if user.run.mpi:
        from w2v_cli.training.repeatable import mpi

        return mpi.joined(launched_with_others())
    from w2v_cli.training.repeatable.processes import SingleProcess

    # Many jobs on a Slurm cluster are meant to be separate runs.
    if launched_with_others() and "mpi" not in user.options and not os.environ.get("SLURM_STEP_NUM_TASKS"):
        log.warning("each process of this MPI job trains a model of its own; to share one, pass --mpi")
    return contextlib.nullcontext(SingleProcess())


def fail_together(error: Exception) -> None:
    """Join the job only to report an error in this process's options, or the others would wait for it for ever."""
    from w2v_cli.training.repeatable import mpi

    with mpi.joined(launched_with_others()):
        raise error
