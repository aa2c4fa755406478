"""Finding neighbours. Knows nothing of votes.

Engines only discard: a row is dropped when a proven lower bound puts it beyond the collector's
limit, and whatever survives is measured by the metric's gauge. So every engine finds the same
`Neighbors`, and `choice.py` may pick among them on speed alone.

`corpus.py` is the way in. A search cuts the queries into blocks, runs them on threads, and hands
each block's neighbours to the caller before it drops them.
"""
