"""Tables as corpora. DuckDB parses, groups and sorts them, and only these modules import it."""
