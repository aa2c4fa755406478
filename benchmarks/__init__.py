"""Times tonari beside its peers and checks its answers. Run `python -m benchmarks --help`.

This file imports nothing: the environment must be set before NumPy and the peers are loaded.
"""
