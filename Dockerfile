# cxla, built and installed by the same script that `make demo` uses.
#
#   docker build -t cxla .
#   docker build -t cxla-cuda --target cuda .    # Run it with --gpus all, which brings in the driver.

FROM debian:12 AS build
WORKDIR /cxla
COPY scripts/packages scripts/
RUN apt-get update && apt-get install -y --no-install-recommends make && scripts/packages install tools libraries
COPY . .
RUN make && cmake --install build && ldconfig
CMD ["cxla", "doctor"]

FROM build AS cuda
RUN apt-get install -y --no-install-recommends python3-venv && python3 -m venv /opt/cuda \
    && /opt/cuda/bin/pip install --no-cache-dir 'jax-cuda13-plugin[with-cuda]'
ENV VIRTUAL_ENV=/opt/cuda CXLA_DEVICE=cuda

FROM build
