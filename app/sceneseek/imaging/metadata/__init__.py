"""What a photo's file and sidecars say about it. Pillow and tifffile read EXIF and IPTC, and lxml reads XMP."""
