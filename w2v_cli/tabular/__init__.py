"""The one reader of delimited text, and the kinds of small table that are read with it."""
