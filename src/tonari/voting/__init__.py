"""From neighbours to answers: seats, votes, ties and rejection, each written once.

Predicting, scoring every k, explaining, editing and merging shards all call `tally`.
"""
