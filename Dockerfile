# docker build --target cpu .     or     docker build --target gpu .

FROM python:3.14-slim AS base
ENV PATH=/opt/venv/bin:$PATH PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1
ENV SCENESEEK_HOME=/data SCENESEEK_STORE_URL=/store NUMBA_CACHE_DIR=/data/cache/numba TRITON_CACHE_DIR=/data/cache/triton
ENV HF_HOME=/data/cache/huggingface
RUN python -m venv /opt/venv \
    && useradd --create-home --uid 10001 sceneseek \
    && install -d -o sceneseek -g sceneseek /data /store
COPY constraints.txt /tmp/
EXPOSE 8000
HEALTHCHECK --interval=15s --start-period=120s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/health', timeout=5)"]
# It refuses to start without SCENESEEK_API_KEY.
CMD ["sceneseek", "serve", "--host", "0.0.0.0", "--json-logs"]

FROM base AS gpu
# Triton builds its launcher with a C compiler. Without one, the GPU would run plain torch.
RUN apt-get update \
    && apt-get install -y --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*
# This build is for CUDA 13, which needs driver 580 or later and compute capability 7.5 or more.
RUN pip install --constraint /tmp/constraints.txt torch
# The two FAISS packages overwrite each other, so one is swapped for the other.
RUN --mount=type=bind,target=/source,rw \
    pip install --constraint /tmp/constraints.txt "/source[camera,words,postgres,s3,dask]" \
    && pip uninstall -y faiss-cpu \
    && pip install --constraint /tmp/constraints.txt faiss-gpu
USER sceneseek

FROM base AS cpu
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install --constraint /tmp/constraints.txt --no-deps --index-url "$TORCH_INDEX" torch
RUN --mount=type=bind,target=/source,rw \
    pip install --constraint /tmp/constraints.txt "/source[camera,words,postgres,s3,dask]"
USER sceneseek
