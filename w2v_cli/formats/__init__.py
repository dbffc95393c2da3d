"""Reading and writing models, vectors and the small files that configure a run."""
