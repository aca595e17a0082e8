"""What people would build instead: DINOv2 and FAISS behind FastAPI.  python -m benchmarks.peer INDEX PORT"""

import sys
from typing import Annotated

import faiss
import uvicorn
from fastapi import FastAPI, Form, UploadFile

from benchmarks.dino import Dino, pixels


def create_app(index):
    app, model = FastAPI(), Dino()

    @app.post("/search")
    def search(file: UploadFile | None = None, image_id: Annotated[int, Form()] = 0):
        query = (
            model.encode(pixels(file.file.read())[None].copy()).numpy() if file else index.reconstruct(image_id)[None]
        )
        scores, ids = (row[0].tolist() for row in index.search(query, 10))
        return {"results": [{"id": id, "distance": 1 - score} for id, score in zip(ids, scores, strict=True)]}

    return app


if __name__ == "__main__":
    uvicorn.run(create_app(faiss.read_index(sys.argv[1])), port=int(sys.argv[2]), log_level="warning")
