# A worker. From the checkout's root: docker build -f deploy/Dockerfile -t looprun .
# Checks run inside it, so add your project's tools in an image that starts FROM this one.
FROM python:3.12-slim-bookworm AS build
ARG EXTRAS=fleet,mcp,otel
WORKDIR /src
COPY pyproject.toml requirements.txt README.md ./
COPY runner runner
COPY schemas schemas
COPY specs specs
RUN python -m venv /opt/looprun \
    && /opt/looprun/bin/pip install --no-cache-dir --constraint requirements.txt ".[${EXTRAS}]"

FROM python:3.12-slim-bookworm
# Debian drops a version as soon as it has a fix, so a pin would soon break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git openssh-client tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --user-group --no-create-home --home-dir /state looprun \
    && install --directory --mode 1777 /state
COPY --from=build /opt/looprun /opt/looprun
# Only the command goes on PATH, so that a check's `python` and `pip` are not looprun's own.
RUN ln -s /opt/looprun/bin/looprun /usr/local/bin/looprun
# Any user may write in /state, since a worker has to run as the owner of the workspaces.
ENV HOME=/state LOOPRUN_HOME=/state/looprun
USER 1000:1000
WORKDIR /state
# tini reaps the processes that commands leave behind, and passes SIGTERM on.
ENTRYPOINT ["tini", "--", "looprun"]
CMD ["worker"]
