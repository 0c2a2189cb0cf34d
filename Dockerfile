# The CUDA libraries come as wheels; the host supplies only the driver (docker run --gpus all).
ARG BASE=python:3.12-slim
FROM $BASE

# Dependencies first, so that a source edit does not install them again.
# RAPIDS 26.10 shares its CUDA libraries with torch 2.13, and not with older releases.
WORKDIR /build
COPY pyproject.toml ./
RUN python -c "import tomllib; p = tomllib.load(open('pyproject.toml', 'rb'))['project']; \
extras = [r for e in ('gpu', 'rapids', 'torch', 'plot') for r in p['optional-dependencies'][e]]; \
print(*(r for r in p['dependencies'] + extras if not r.startswith(p['name'])), sep='\n')" \
        > requirements.txt \
    && pip install --no-cache-dir -r requirements.txt \
        "torch==2.13.*" "cudf-cu13==26.10.*" "cugraph-cu13==26.10.*"

COPY README.md LICENSE ./
COPY kernels kernels
COPY cugraph_sampling cugraph_sampling
RUN pip install --no-cache-dir --no-deps . \
    && pip check \
    && useradd --create-home --uid 1000 sampler

USER 1000
WORKDIR /home/sampler
# Numba reads only a cache that it can write to, so the user who samples must be the one to fill it.
RUN cugraph-sampling warmup
ENTRYPOINT ["cugraph-sampling"]
CMD ["demo"]
