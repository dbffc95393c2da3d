"""What a model is: its words, its matrices, and what follows from the words' counts."""

from w2v_cli.model.model import Checkpoint, Model, RunState

__all__ = ["Checkpoint", "Model", "RunState"]
