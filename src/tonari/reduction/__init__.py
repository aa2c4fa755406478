"""Smaller or cleaner training sets, with no tie to scikit-learn.

A method takes a `Corpus` whose tags are class codes and gives a `Reduction`: another corpus in the
same space, so that scaling stays that of all the rows, and a record of what became of each row.

`editing` drops rows that their neighbours contradict. `condensing` drops rows that others make
redundant. `kmeans` and `lvq` replace rows by new points, which they place in the flat
`coordinates` of the metric. A row that stands for others carries their weight, so k still counts
training rows and a vote of five does not reach across five prototypes.
"""
