FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/celltally \
    && /opt/celltally/bin/pip install --no-cache-dir --constraint requirements.lock \
        ".[postgres,cluster,parquet,zarr]"

FROM python:3.11-slim
RUN useradd --create-home --uid 1000 celltally \
    && install -d -o celltally -g celltally -m 700 /data /backups /home/celltally/.cache
COPY --from=build /opt/celltally /opt/celltally
ENV PATH=/opt/celltally/bin:$PATH CELLTALLY_DATA=/data
USER celltally
WORKDIR /home/celltally
VOLUME /data
EXPOSE 8000
CMD ["celltally", "serve", "--host", "0.0.0.0", "--no-browser"]
