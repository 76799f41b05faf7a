#!/usr/bin/env bash
# Fails a pipeline before it deploys lifecycle rules that would expire or archive live files.
# usage: lifecycle_gate.sh s3://BUCKET RULES.json
set -euo pipefail
lowtide lifecycle check "$1" --rules "$2"
aws s3api put-bucket-lifecycle-configuration --bucket "${1#s3://}" --lifecycle-configuration "file://$2"
