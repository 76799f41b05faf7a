"""What the tests, the demo and the benchmarks share. All of it talks to loopback only."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = ROOT / ".cache"
