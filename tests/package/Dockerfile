# The checks of `make test-container`, which has just built this image. They run as its user.
FROM cugraph-sampling

RUN cugraph-sampling doctor

COPY --chown=1000 package/job.py job/
RUN cd job && python job.py gpu rapids torch plot

# The import comes first, because the tests would skip if a package were absent.
RUN python -c "import cudf, cugraph, pylibcugraph, rmm" \
    && pip install --user --quiet --no-cache-dir --no-warn-script-location pytest
COPY --chown=1000 . tests
COPY --chown=1000 --from=benchmarks . benchmarks
RUN python -m pytest -q -ra --noconftest tests/interop/test_real_rapids.py
