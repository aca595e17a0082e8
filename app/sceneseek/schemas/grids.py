"""The two grids that lie over a picture. Their cells are numbered in reading order."""

GRID = 6  # cells a side, in masks, paint and explanations
CELLS = GRID**2
MAP_SIDE = 16  # cells a side, in the maps of subject, sky, ground and detail
MAP_CELLS = MAP_SIDE**2
