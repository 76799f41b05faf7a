#!/usr/bin/env bash
# An EMR bootstrap action. Its argument is the S3 URI of the archive from ./dev package.
set -euo pipefail
folder=${LOWTIDE_HOME:-/home/hadoop/lowtide}
mkdir -p "$folder"
aws s3 cp "$1" - | tar --extract --gzip --strip-components=1 --directory "$folder"
