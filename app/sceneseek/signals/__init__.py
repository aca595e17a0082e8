"""The ways of comparing pictures, their blend, and the files that hold their weights.

Start at `interface`, which says what a signal is. `layout` and `structure` are the two that every model has.
"""
