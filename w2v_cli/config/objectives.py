"""The objectives. All that differs between them is in this table; docs/objectives.md has the mathematics."""

import enum
from dataclasses import dataclass


class Negatives(enum.Enum):
    """What a pair's target is scored against."""

    NOISE = enum.auto()
    EVERY_WORD = enum.auto()
    TREE = enum.auto()  # nothing: the output rows are a tree's inner nodes, and the target is a path through them


@dataclass(frozen=True)
class Objective:
    negatives: Negatives
    softmax: bool = False  # otherwise each score has a logistic loss of its own
    bias: bool = False
    subtracts_log_q: bool = False
    masks_hits: bool = False  # a rival that is the target itself is left out
    self_noise: bool = False  # scores have no ceiling, so --self-noise has to hold down a word's score against itself

    @property
    def sampled(self) -> bool:
        return self.negatives is Negatives.NOISE

    @property
    def full(self) -> bool:
        return self.negatives is Negatives.EVERY_WORD

    @property
    def tree(self) -> bool:
        return self.negatives is Negatives.TREE

    @property
    def learns_odds(self) -> bool:
        """Whether scores converge to log odds. With hits left out, a word is a rival only when it is not the target."""
        return self.masks_hits and not self.softmax

    @property
    def learns_ratio_to_noise(self) -> bool:
        """Whether the scores come out log Q too low."""
        return self.sampled and not self.subtracts_log_q


OBJECTIVES = {
    "neg": Objective(Negatives.NOISE, masks_hits=True),
    "nce": Objective(Negatives.NOISE, bias=True, subtracts_log_q=True, self_noise=True),
    "sampled-logistic": Objective(Negatives.NOISE, bias=True, subtracts_log_q=True, masks_hits=True),
    "sampled-softmax": Objective(Negatives.NOISE, softmax=True, bias=True, subtracts_log_q=True),
    "full-logistic": Objective(Negatives.EVERY_WORD, bias=True, masks_hits=True),
    "full-softmax": Objective(Negatives.EVERY_WORD, softmax=True, bias=True, masks_hits=True),
    "hierarchical-softmax": Objective(Negatives.TREE),
}
TREE_HAS_NO_OUTPUTS = "the output vectors of hierarchical-softmax belong to tree nodes, not words; use --vectors input"
