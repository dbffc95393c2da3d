"""What a model is: plain records, and what follows from their counts."""

from w2v_cli.model.trained import Checkpoint, Model, RunState

__all__ = ["Checkpoint", "Model", "RunState"]
