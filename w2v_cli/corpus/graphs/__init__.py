"""Graphs as corpora: reading their edges, building their adjacency, and taking random walks over them."""
