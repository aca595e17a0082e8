"""A FAISS shortlist, and the exact rerank that follows it."""
