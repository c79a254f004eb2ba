FROM python:3.11-slim

COPY pyproject.toml constraints.txt README.md /src/
COPY app /src/app
COPY migrations /src/migrations
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src && rm -r /src

# SQLite files land in /data. Mount a configuration anywhere, and name it in NINEFOLD_CONFIG.
RUN useradd --uid 10001 ninefold && install -d -o ninefold /data
USER 10001
WORKDIR /data

EXPOSE 8000
# The empty ProxyHandler keeps HTTP_PROXY out of the check.
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "from urllib.request import *; build_opener(ProxyHandler({})).open('http://127.0.0.1:8000/healthz', timeout=4)"]
CMD ["ninefold", "serve", "--host", "0.0.0.0"]
