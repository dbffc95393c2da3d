"""From text to counts and a spool of ids."""
