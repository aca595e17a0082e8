"""Searches every crop of every photo. Nothing is stored for a crop: it is sampled from the photo's maps."""
