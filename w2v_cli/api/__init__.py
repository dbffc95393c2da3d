"""The Python interface. Every operation is implemented once, here or below, and the commands call it."""
