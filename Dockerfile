# An image with the lowtide program and its Python package:
#   docker build --tag lowtide .
#   docker run --rm --env AWS_PROFILE --volume ~/.aws:/work/.aws:ro --volume "$PWD":/work \
#     --user "$(id -u)" lowtide audit s3://lake --html report.html
# This file has not been built, as the project's machines have no Docker engine. The tests do run
# its two steps, ./dev package and pip install.

FROM mambaorg/micromamba:2-debian12-slim AS build
USER root
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates
WORKDIR /lowtide
COPY . .
RUN ./dev package

FROM python:3.13-slim-bookworm
RUN --mount=from=build,source=/lowtide/build/dist,target=/dist \
    pip install --no-cache-dir /dist/*.whl
# The journal of deletions goes under the home folder, so mount /work to keep it.
ENV HOME=/work
RUN install --directory --owner=1000 /work
USER 1000
WORKDIR /work
ENTRYPOINT ["lowtide"]
