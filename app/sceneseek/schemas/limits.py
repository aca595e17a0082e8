"""The stated limits. Each is above what people really bring, and input past one is refused before it costs much."""

MAX_PIXELS = 300_000_000
MAX_FILE_BYTES = 2 * 2**30  # one photo, on disk or in an archive
MAX_QUERY_BYTES = 256 * 2**20  # one request to search or encode
MAX_UPLOAD_BYTES = 32 * 2**30  # one request to index
MAX_UPLOAD_FILES = 10_000
MAX_EXPANSION = 200  # an archive's contents, as a multiple of its size
MAX_METADATA_BYTES = 64 * 2**10  # of JSON, an image
MAX_DEPTH = 1000  # offset + k
MAX_EXAMPLES = 16
MAX_BATCH = 256
DECODE_SECONDS = 60
SESSION_SECONDS = 7 * 24 * 3600  # from signing in
