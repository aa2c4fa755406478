"""The classifier on a Dask cluster, with one machine's answers.

Training rows live on the workers (`residents`): whole on each if they fit, or else cut into shards
under one shared `Space` (`fitting`, `statistics`). The client keeps a `Model` whose corpus is only
an `Outline`. Every answer comes from that model's own methods, run on a block of queries inside a
task (`cluster`); against shards, `relay` turns each search that they make into one task for each
shard, and `messages` joins what those find.

Every step is an ordinary task with no state of its own, so Dask rebuilds what a dead worker held.
"""

from importlib.util import find_spec

if not (find_spec("dask") and find_spec("distributed")):
    raise ImportError("Running on a cluster needs Dask: pip install 'tonari[dask]'.")

from tonari.distributed.classifier import KNeighborsClassifier

__all__ = ["KNeighborsClassifier"]
