"""The table of training objectives, which holds all that differs between them. docs/objectives.md has the formulas."""

import enum
from dataclasses import dataclass


class Negatives(enum.Enum):
    """What the target word of a training pair is scored against."""

    NOISE = enum.auto()  # A few words are drawn from the noise distribution.
    EVERY_WORD = enum.auto()
    TREE = enum.auto()  # There are no negatives. Output rows are a tree's inner nodes, and a target is a path.


@dataclass(frozen=True)
class Objective:
    """The properties that define one training objective."""

    negatives: Negatives
    softmax: bool = False  # Without a softmax, each score has a logistic loss of its own.
    bias: bool = False  # Each output word has a bias.
    subtracts_log_q: bool = False  # Scores are corrected by log Q, the log of a word's expected count in the noise.
    masks_hits: bool = False  # A negative that happens to be the target is left out.
    self_noise: bool = False  # Scores have no upper bound, so --self-noise holds down a word's score against itself.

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
        """Whether scores converge to log odds, as they do if a word is a negative only when it is not the target."""
        return self.masks_hits and not self.softmax

    @property
    def learns_ratio_to_noise(self) -> bool:
        """Whether scores converge to the log of the ratio to the noise, which is log Q below the log probability."""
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
