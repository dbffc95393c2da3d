"""Reading every kind of corpus into token counts and a spool of token ids. `source.py` defines what they share."""
