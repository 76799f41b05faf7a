"""The demo's story, at a small scale."""

import pytest
from story.lakehouse import Scale
from story.plot import tell
from story.summary import summary


def finding_ids(findings):
    return {i for each in findings for i in {each["id"]} | finding_ids(each.get("effects", []))}


def test_the_story(versioned_bucket, tmp_path):
    scale = Scale(days=8, rows_a_day=8000, earlier_upserts=7, rounds=1, keep_commits=2)
    outcome = tell(versioned_bucket, scale, tmp_path)
    before, after = outcome.before.audit, outcome.after.audit

    assert outcome.predicted_bytes == pytest.approx(outcome.freed_bytes, rel=0.02)
    for name in ("cleanable", "pending", "noncurrent", "incomplete_uploads"):
        size = before["storage"][name]["bytes"]
        assert size > 0.02 * outcome.freed_bytes, f"{name} is too small for a miss to show"

    assert finding_ids(before["findings"]) >= {
        "noncurrent-versions",
        "incomplete-uploads",
        "ephemeral-data",
        "uncleaned-files",
        "long-timeline",
        "dead-write",
    }
    assert after["findings"] == [] and after["avoidable_usd_per_month"] == 0

    for act in (outcome.before, outcome.after):
        assert act.audit["access_logs"]["window"]["hours_covered"] == 24
        assert act.audit["access_logs"]["total"]["requests"] == act.day.requests.total()
    change = outcome.after.day.requests.total() / outcome.before.day.requests.total() - 1
    assert summary(outcome).splitlines()[1].split()[-2:] == [f"{change:+.1%}", "-66.3%"]
    assert "warehouse/orders" in (tmp_path / "before.html").read_text()
