"""Exact, fast k-nearest-neighbour classification."""
