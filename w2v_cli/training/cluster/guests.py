"""Output rows that visit a rank while it trains their part. Only those that its blocks touch are sent."""

from typing import NamedTuple

import numpy as np

from w2v_cli.kernels.blocks import RoundProgress
from w2v_cli.kernels.partition import Round
from w2v_cli.training.parts import Parts
from w2v_cli.training.team import Team
from w2v_cli.training.weights import Weights

_BYTES_AT_ONCE = 1 << 24


class Stay(NamedTuple):
    """An output part passes down a rank's input parts, one on each diagonal."""

    first: int  # diagonal
    end: int
    words: np.ndarray  # those that it needs from other ranks


class Guests:
    def __init__(self, team: Team, weights: Weights, parts: Parts, rates: np.ndarray) -> None:
        self._team, self._parts, self._rates, self._matrices = team, parts, rates, weights.matrices
        self._outputs = weights.matrices.outputs[:, : weights.plan.dim]
        self._biases = weights.matrices.biases[:: weights.plan.bias_gap] if weights.plan.bias else None

    def invite(self, turn: Round, course: RoundProgress) -> None:
        """Work out this rank's stays, and tell each rank which of its rows are wanted when."""
        parts, own = self._parts, self._parts.own.tolist()
        entries = [(part, 0) for part in own] + [(own[-1], diagonal) for diagonal in range(1, parts.count)]
        self._course = course
        self._stays = [self._stay(turn, part, diagonal) for part, diagonal in entries]
        asked = [
            [
                stay._replace(words=stay.words[parts.ranks[parts.input_parts[stay.words]] == rank])
                for stay in self._stays
            ]
            for rank in range(self._team.size)
        ]
        self._borrowed, self._lent = asked, self._team.trade(asked)

    def _stay(self, turn: Round, part: int, diagonal: int) -> Stay:
        count, lowest, needed = self._parts.count, int(self._parts.own[0]), []
        other, end = (part + diagonal + self._course.shift) % count, min(diagonal + part - lowest + 1, count)
        for each in range(part, part - (end - diagonal), -1):
            real, mirrors, noise = 2 * each * count + other, (2 * each + 1) * count + other, each * (count + 1) + other
            needed += [
                turn.pairs[2 * turn.starts[real] + 1 : 2 * turn.starts[real + 1] : 2],
                turn.pairs[2 * turn.starts[mirrors] : 2 * turn.starts[mirrors + 1] : 2],
                turn.noise[turn.noise_starts[noise] : turn.noise_starts[noise + 1]],
            ]
        words = np.concatenate(needed)
        words = np.sort(words[self._parts.rows[words] < 0])
        return Stay(diagonal, end, words[np.diff(words, prepend=-1) > 0])

    def change(self, diagonal: int) -> None:
        """Before a diagonal, or after the last: send home the stays that have ended, and fetch those that begin."""
        rows, input_parts = self._course.output_rows, self._parts.rows

        def listed(stays: list[list[Stay]], edge: str, table: np.ndarray) -> list[np.ndarray]:
            none = np.zeros(0, np.int32)
            return [
                table[np.concatenate([none, *(s.words for s in some if getattr(s, edge) == diagonal)])]
                for some in stays
            ]

        if diagonal:
            self._move(listed(self._borrowed, "end", rows), listed(self._lent, "end", input_parts))
        if diagonal < self._parts.count:
            for number, stay in enumerate(self._stays):
                if stay.first == diagonal:  # it takes the room of the stay that has just ended
                    first = self._parts.held + number % len(self._parts.own) * self._parts.guest_room
                    rows[stay.words] = np.arange(first, first + len(stay.words))
                    self._matrices.rates[1, first : first + len(stay.words)] = self._rates[stay.words]
            self._move(listed(self._lent, "first", input_parts), listed(self._borrowed, "first", rows))

    def _move(self, sent: list[np.ndarray], received: list[np.ndarray]) -> None:
        """The rows to send to each rank, and those to fill from it."""
        step, at, more = max(1, _BYTES_AT_ONCE // (self._outputs[0].nbytes * self._team.size)), 0, True
        while more:
            some, at = slice(at, at + step), at + step
            left = any(len(rows) > at for rows in sent)
            parcels = self._team.trade([(left, *self._packed(rows[some])) for rows in sent])
            for rows, (_, vectors, biases) in zip(received, parcels, strict=True):
                if vectors:
                    self._outputs[rows[some]] = np.frombuffer(vectors, np.float32).reshape(-1, self._outputs.shape[1])
                if self._biases is not None:
                    self._biases[rows[some]] = np.frombuffer(biases, np.float32)
            more = any(left for left, *_ in parcels)

    def _packed(self, rows: np.ndarray) -> tuple[bytes, bytes]:
        return self._outputs[rows].tobytes(), b"" if self._biases is None else self._biases[rows].tobytes()
