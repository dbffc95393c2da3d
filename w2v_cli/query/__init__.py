"""Questions that a model answers, as functions over it."""
