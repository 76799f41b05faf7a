"""The demo's story: a neglected lakehouse, a day of work, the remedies, and the same day again."""
