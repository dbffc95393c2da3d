"""One training run. `run` takes it through its stages: resolve the options, read, initialise, fit and save."""
