"""Gets data out of a library and back in: CSV, zips of photos, XMP sidecars, codes and backups."""
