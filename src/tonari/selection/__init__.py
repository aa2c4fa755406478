"""Choosing a model's settings from the data, measuring it, and saying why it answers as it does.

`choosing` scores every k and weighting from one search per fold, on models that a `Pool` makes from
rows encoded once. `evaluation` measures a fitted model, and `assessing` joins the two so that the
rows that measure a choice never take part in it. Nothing here imports scikit-learn.
"""
