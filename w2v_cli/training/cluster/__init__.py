"""The repeatable schedule on several machines, each of which holds a share of the corpus and of the model."""
