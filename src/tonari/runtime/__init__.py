"""How kernels are compiled, cached and run. Knows nothing of neighbours.

A kernel is plain Python over arrays and named tuples of arrays. It allocates nothing and holds no
interpreter lock, so Python threads give all the parallelism. Which code runs is decided by the
*types* of its arguments: a named tuple marked with `@methods` brings its own methods, and Numba
compiles one specialisation for each combination that a program really uses.
"""
