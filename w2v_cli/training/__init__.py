"""From a corpus and settings to a saved model."""
