# From the repository's root:
#   docker build --file deploy/Dockerfile --tag tiergate .
#   docker run --detach --name tiergate --publish 127.0.0.1:8470:8470 --volume tiergate:/data tiergate
#   docker exec tiergate tiergate keys create my-agent --role agent
# A configuration is read from /data/tiergate.yaml, or from the file that TIERGATE_CONFIG names.

FROM python:3.11-slim AS base
# Where the sentence encoder is kept.
ENV XDG_CACHE_HOME=/opt/cache

FROM base AS build
ENV PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
COPY pyproject.toml requirements.lock README.md ./
COPY classifiers classifiers
COPY gateway gateway
# The wheel is built apart, so that the build backend is pinned too and stays out of the image.
RUN python -m venv /opt/build \
    && /opt/build/bin/pip install --no-cache-dir --constraint requirements.lock hatchling \
    && /opt/build/bin/hatchling build --target wheel --directory /opt/wheel \
    && python -m venv /opt/tiergate \
    && /opt/tiergate/bin/pip install --no-cache-dir --constraint requirements.lock \
        "$(echo /opt/wheel/tiergate-*.whl)[otel,postgres]"
# If the hub is out of reach, mount a folder from `tiergate classifier fetch --to` and name it as classifier.encoder.
RUN mkdir -p /opt/cache/tiergate \
    && { /opt/tiergate/bin/tiergate classifier fetch || echo "The image will have no encoder." >&2; }

FROM base
RUN groupadd --gid 10001 tiergate \
    && useradd --uid 10001 --gid 10001 --no-log-init --no-create-home --shell /usr/sbin/nologin tiergate \
    && install --directory --owner 10001 --group 10001 --mode 0700 /data
# For policy.dir.
COPY --from=openpolicyagent/opa:1.17.0-static /opa /usr/local/bin/opa
COPY --from=build /opt/tiergate /opt/tiergate
COPY --from=build /opt/cache/tiergate /opt/cache/tiergate
ENV PATH=/opt/tiergate/bin:$PATH \
    TIERGATE_DATA=/data
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /data
# Keys and signed heads live here even when the database is PostgreSQL.
VOLUME /data
EXPOSE 8470
# http.client, because urllib would go through a proxy that the environment names.
HEALTHCHECK --interval=30s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client as h, sys; c = h.HTTPConnection('127.0.0.1', 8470, timeout=4); c.request('GET', '/healthz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["tiergate"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8470"]
