"""From what users pass to a matrix of numbers and a vector of class codes."""
