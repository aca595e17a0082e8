"""From bytes to an upright sRGB picture, and from that to the canvas that the models see. Needs no torch."""
