"""The engine for few columns: a tree of tight boxes, 16 to a node, over leaves stored by column.

One vector operation bounds all of a node's children, and one scans 32 rows of a leaf.
"""
