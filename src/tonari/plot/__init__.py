"""Pictures of a classifier and of its results.

Each function draws on `ax`, or on a new figure that pyplot does not know, and returns the axes:

    plot.decision_boundary(model).figure.savefig("boundary.pdf")

`plane` settles which two axes a model is seen on. `triangulation`, `geometry` and `regions` find
the shapes, and ask the classifier whose they are. `style` and `scene` hold the shared look.
"""

from tonari.plot.boundary import decision_boundary, voronoi
from tonari.plot.confusion import confusion_matrix
from tonari.plot.curves import k_curve, prototype_curve, reject_curve
from tonari.plot.posteriors import posterior
from tonari.plot.style import color as class_color
from tonari.plot.voters import neighbors

__all__ = [
    "class_color",
    "confusion_matrix",
    "decision_boundary",
    "k_curve",
    "neighbors",
    "posterior",
    "prototype_curve",
    "reject_curve",
    "voronoi",
]
