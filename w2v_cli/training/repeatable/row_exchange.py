"""Lending output rows between processes during a round.

On each diagonal, each of a process's input parts meets one output part. The process borrows those rows of the output
part that its blocks touch, and returns them when the part has met all of its input parts.
"""

from typing import NamedTuple

import numpy as np

from w2v_cli.kernels.blocks import RoundProgress
from w2v_cli.kernels.partition import Round
from w2v_cli.training.repeatable.parts import Parts
from w2v_cli.training.repeatable.processes import SingleProcess
from w2v_cli.training.weights import Weights

_BYTES_AT_ONCE = 1 << 24


class Loan(NamedTuple):
    """The rows of one output part that a process needs from the others, from diagonal `first` until `end`."""

    first: int
    end: int
    words: np.ndarray


class RowExchange:
    """One process's side of the loans."""

    def __init__(self, processes: SingleProcess, weights: Weights, parts: Parts, rates: np.ndarray) -> None:
        self._processes = processes
        self._parts = parts
        self._rates = rates
        self._matrices = weights.matrices
        self._outputs = weights.matrices.outputs[:, : weights.plan.dim]
        self._biases = weights.matrices.biases[:: weights.plan.bias_gap] if weights.plan.bias else None

    def plan_round(self, current: Round, progress: RoundProgress) -> None:
        """Work out this process's loans, and tell every other which of its rows are wanted, and when."""
        parts = self._parts
        own = parts.own.tolist()
        # On the first diagonal every input part gets a new output part. After that, only the last one does.
        arrivals = [(part, 0) for part in own] + [(own[-1], diagonal) for diagonal in range(1, parts.count)]
        self._progress = progress
        self._loans = [self._loan(current, part, diagonal) for part, diagonal in arrivals]
        self._borrowed = [
            [loan._replace(words=loan.words[parts.rank_of(loan.words) == rank]) for loan in self._loans]
            for rank in range(self._processes.size)
        ]
        self._lent = self._processes.alltoall(self._borrowed)

    def _loan(self, current: Round, part: int, diagonal: int) -> Loan:
        """Return the loan of the output part that meets this input part on this diagonal, and then those below it."""
        count = self._parts.count
        output_part = (part + diagonal + self._progress.shift) % count
        end = min(diagonal + part - int(self._parts.own[0]) + 1, count)
        needed = []
        for input_part in range(part, part - (end - diagonal), -1):
            real = 2 * input_part * count + output_part
            self_noise = real + count
            noise = input_part * (count + 1) + output_part
            needed += [
                current.pairs[2 * current.starts[real] + 1 : 2 * current.starts[real + 1] : 2],
                current.pairs[2 * current.starts[self_noise] : 2 * current.starts[self_noise + 1] : 2],
                current.noise[current.noise_starts[noise] : current.noise_starts[noise + 1]],
            ]
        words = np.concatenate(needed)
        words = np.sort(words[self._parts.rows[words] < 0])
        return Loan(diagonal, end, words[np.diff(words, prepend=-1) > 0])

    def exchange(self, diagonal: int) -> None:
        """Before a diagonal, or after the last, return the loans that have ended and fetch those that begin."""
        parts = self._parts
        output_rows = self._progress.output_rows

        def rows(loans_by_rank: list[list[Loan]], event: str, row_of_word: np.ndarray) -> list[np.ndarray]:
            """For each process, return the rows of the loans whose `first` or `end` is this diagonal."""
            due = ([loan.words for loan in loans if getattr(loan, event) == diagonal] for loans in loans_by_rank)
            return [row_of_word[np.concatenate([np.zeros(0, np.int32), *words])] for words in due]

        if diagonal:
            self._move(rows(self._borrowed, "end", output_rows), rows(self._lent, "end", parts.rows))
        if diagonal < parts.count:
            for number, loan in enumerate(self._loans):
                if loan.first == diagonal:  # It takes the room of the loan that has just ended.
                    start = parts.held + number % len(parts.own) * parts.borrowed_room
                    output_rows[loan.words] = np.arange(start, start + len(loan.words))
                    self._matrices.rates[1, start : start + len(loan.words)] = self._rates[loan.words]
            self._move(rows(self._lent, "first", parts.rows), rows(self._borrowed, "first", output_rows))

    def _move(self, sent: list[np.ndarray], received: list[np.ndarray]) -> None:
        """Send some rows to each process, and fill some from each, in messages of a bounded size."""
        step = max(1, _BYTES_AT_ONCE // (self._outputs[0].nbytes * self._processes.size))
        start = 0
        anyone_has_more = True
        while anyone_has_more:
            piece = slice(start, start + step)
            start += step
            has_more = any(len(rows) > start for rows in sent)
            messages = self._processes.alltoall([(has_more, *self._packed(rows[piece])) for rows in sent])
            for rows, (_, vectors, biases) in zip(received, messages, strict=True):
                if vectors:
                    self._outputs[rows[piece]] = np.frombuffer(vectors, np.float32).reshape(-1, self._outputs.shape[1])
                if self._biases is not None:
                    self._biases[rows[piece]] = np.frombuffer(biases, np.float32)
            anyone_has_more = any(more for more, _, _ in messages)

    def _packed(self, rows: np.ndarray) -> tuple[bytes, bytes]:
        return self._outputs[rows].tobytes(), b"" if self._biases is None else self._biases[rows].tobytes()
