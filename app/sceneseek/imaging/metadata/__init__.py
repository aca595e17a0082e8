"""Reads the metadata in a photo's file and sidecars. Pillow and tifffile parse EXIF and IPTC, and lxml parses XMP.

`embedded` finds the blocks in a file, `fields` gives their fields common names, and `description` merges those.
"""
