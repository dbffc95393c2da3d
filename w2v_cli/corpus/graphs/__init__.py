"""From an edge list to a spool of random walks."""
