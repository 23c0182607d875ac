FROM python:3.11-slim

# PyTorch's CPU build. The compose file's GPU worker names PyPI, whose build has CUDA.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore PIP_CONSTRAINT=/tmp/constraints.txt
COPY scripts/constraints.txt /tmp/constraints.txt
RUN pip install --index-url "$TORCH_INDEX" torch
RUN --mount=target=/source pip install /source

# A new volume takes its owner from the image's folder.
RUN useradd --create-home --uid 1000 earmark && install -d -o earmark -m 700 /data
USER earmark
ENV EARMARK_DATA=/data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["earmark"]
CMD ["serve", "--host", "0.0.0.0"]
