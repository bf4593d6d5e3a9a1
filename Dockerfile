FROM python:3.12-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY sluicegate sluicegate
RUN python -m venv /opt/sluicegate \
 && /opt/sluicegate/bin/pip install --no-cache-dir -c constraints.txt '.[redis,postgres,otel]'

FROM python:3.12-slim
# The home is on the volume, so a hub model is downloaded once, to ~/.cache/huggingface.
RUN useradd --system --uid 10001 --home-dir /var/lib/sluicegate sluicegate \
 && install -d -m 700 -o sluicegate /var/lib/sluicegate
COPY --from=build /opt/sluicegate /opt/sluicegate
COPY policies.yaml /etc/sluicegate/policies.yaml
ENV PATH=/opt/sluicegate/bin:$PATH HOME=/var/lib/sluicegate XDG_STATE_HOME=/var/lib
USER 10001
VOLUME /var/lib/sluicegate
EXPOSE 8080 8081
HEALTHCHECK --interval=10s --timeout=3s --start-period=10s \
  CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8080); c.request('GET', '/readyz'); assert c.getresponse().status == 200"]
ENTRYPOINT ["sluicegate"]
CMD ["serve", "--host", "0.0.0.0", "--policy", "/etc/sluicegate/policies.yaml"]
