from tonari.plot.boundary import decision_boundary, voronoi
from tonari.plot.posteriors import posterior
