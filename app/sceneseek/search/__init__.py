"""A FAISS shortlist, and the exact rerank that follows it."""

import os
import sys

# On macOS and Windows, FAISS and torch each bring an OpenMP runtime, and the second to start aborts the process
# unless this is set. The two are safe together as long as neither starts threads, which `Workers` sees to.
if sys.platform != "linux":
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")
