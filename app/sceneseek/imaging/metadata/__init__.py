"""What a photo's file and sidecars say about it. Pillow and tifffile find the blocks, and lxml reads XMP."""
