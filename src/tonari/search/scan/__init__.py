"""The engine for many columns: screen every row cheaply, measure the few that survive.

Rows become float32 *points* (`frame.py`), perhaps along their principal axes only (`axes.py`) and
sorted into k-means *cells* (`cells.py`). A *screen* (`screens.py`) encodes each point's offset from
its cell's centre, usually in bytes, and turns a *product* of codes (`products.py`) into a lower
bound. Every step either shrinks distances or records how far it moved a point, so the bound holds
for the rows as they were given. docs/architecture.md has the whole proof.
"""
