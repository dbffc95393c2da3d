"""Tables as corpora. DuckDB reads, filters and sorts them, so they need not fit in memory."""
