"""Each distance, written once, and what an engine may do with it.

A `Metric` is what the user asked for. With the statistics that it learns from the training rows it
gives a `Space`, which prepares queries and binds rows into a *gauge*: a named tuple whose `measure`
is the only source of a distance.

Most gauges also offer a *floor*: a norm over their rows' coordinates, such that a row at distance
`limit` or nearer lies within `gauge.reach(limit)` in that norm. Engines bound floors, so one tree
and one scan serve every metric.
"""
