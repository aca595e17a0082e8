"""Getting photos in: folders, uploads and archives, the decode-encode-store pipeline, and the jobs that run it."""
