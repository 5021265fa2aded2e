# From the repository's root: docker build -f deploy/Dockerfile --target cpu -t rinkcast:0.1.0 .
# The targets are cpu (the default), gpu and train.

FROM python:3.14 AS build
RUN python -m venv /opt/rinkcast
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
ENV PIP_CONSTRAINT=/source/constraints.txt
COPY hockey hockey
COPY engines engines
COPY trainer trainer
COPY streaming streaming
COPY rinkcast rinkcast
RUN /opt/rinkcast/bin/pip install --no-cache-dir .

FROM build AS build-train
RUN /opt/rinkcast/bin/pip install --no-cache-dir ".[train]"

# The wheels of PyTorch and TensorRT bring CUDA 13 with them. The host needs driver 580 or later.
FROM build AS build-gpu
RUN /opt/rinkcast/bin/pip install --no-cache-dir ".[gpu]"

FROM python:3.14-slim AS runtime
RUN useradd --uid 10001 --user-group --create-home rinkcast \
    && install -d -o 10001 -g 10001 /srv/rinkcast
ENV PATH=/opt/rinkcast/bin:$PATH
WORKDIR /home/rinkcast
USER 10001:10001
ENTRYPOINT ["rinkcast"]
CMD ["--help"]

FROM runtime AS train
COPY --from=build-train /opt/rinkcast /opt/rinkcast
ENTRYPOINT ["rinkcast-trainer"]
CMD ["--help"]

FROM runtime AS gpu
COPY --from=build-gpu /opt/rinkcast /opt/rinkcast
# NVIDIA's runtime refuses an older driver, and a worker refuses to run on the CPU.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility NVIDIA_REQUIRE_CUDA="cuda>=13.0" RINKCAST_ENGINE=gpu

FROM runtime AS cpu
COPY --from=build /opt/rinkcast /opt/rinkcast
