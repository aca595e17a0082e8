"""Turns a file's bytes into an upright sRGB picture, and draws that on the signals' canvases. It needs no torch."""
