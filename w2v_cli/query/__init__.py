"""The questions that a model answers, as functions over it: neighbours, probabilities, recommendations and more."""
