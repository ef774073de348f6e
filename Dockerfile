FROM python:3.13-slim-bookworm

# Chromium's sandbox needs privileges that a container lacks by default, so pages are not rendered.
COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY src /source/src
RUN pip install --no-cache-dir --constraint /source/constraints.txt '/source[meaning]' \
    && useradd --create-home reader \
    && install --directory --owner=reader --mode=700 /data

USER reader
ENV BACKTRAIL_HOME=/data/home BACKTRAIL_MODELS=/data/models
VOLUME /data
EXPOSE 8470 8471
ENTRYPOINT ["backtrail"]
CMD ["serve", "--host", "0.0.0.0"]
