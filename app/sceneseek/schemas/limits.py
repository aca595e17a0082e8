"""The stated limits. Each is above what people really bring, and input past one is refused before it costs much."""

MAX_PIXELS = 300_000_000
MAX_SIDE = 250_000  # pixels
MAX_DECODED_BYTES = 2_400_000_000  # all channels of one picture: MAX_PIXELS in 16-bit RGBA
# The most memory that a format's decoder may hold at once. All large decodes share this budget.
MAX_DECODER_BYTES = 1_250_000_000
MAX_SIDECAR_BYTES = 16 * 2**20
MAX_FILE_BYTES = 2 * 2**30  # one photo, on disk or in an archive
MAX_QUERY_BYTES = 256 * 2**20  # one request to search or encode
MAX_UPLOAD_BYTES = 32 * 2**30  # one request to index
MAX_UPLOAD_FILES = 10_000
MAX_EXPANSION = 200  # the size of an archive's contents, as a multiple of the archive's size
MAX_NAME = 1024  # characters in the name of an upload, or of a file in an archive
MAX_FOLDERS = 64  # levels of folders in the name of an upload, or of a file in an archive
MAX_METADATA_BYTES = 64 * 2**10  # one image's metadata, as JSON
MAX_DEPTH = 1000  # results of a search, over all its pages
MAX_EXAMPLES = 16
MAX_ASPECT = 10  # the longer side of a crop over its shorter one
MAX_BATCH = 256
MAX_PICKS = 10_000  # in one request
DECODE_SECONDS = 60
SESSION_SECONDS = 7 * 24 * 3600  # the life of a session, counted from signing in
MAX_LABEL = 200  # characters in a tag or a collection's name
MAX_TAGS = 1000  # the tags that users give one image; its files may give as many again
MAX_CAPTION = 10_000  # characters in a caption or a title
MAX_PHRASE = 200  # characters in `text` or `keyword`
