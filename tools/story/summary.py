"""The closing table: this run's changes beside those of Halodoc's article."""

from collections.abc import Callable

from story.plot import Act, Outcome

CAVEAT = """\
This compares lowtide with itself, on made-up data, and each figure of ours is from this run.
The changes follow from the mix of work: indexes make upserts dearer and queries cheaper.
The article's are Halodoc's, from Spark in production. Beside Spark: ./dev bench daily_orders"""

# The label, the figure, its format, and the change that the article reports.
ROWS: list[tuple[str, Callable[[Act], float], str, str]] = [
    ("Requests a day", lambda act: act.day.requests.total(), "{:,}", "-66.3%"),
    ("  of {upserts} upserts", lambda act: act.day.requests["upserts"], "{:,}", ""),
    ("  of {queries} queries", lambda act: act.day.requests["queries"], "{:,}", ""),
    ("S3 cost a month", lambda act: act.audit["bill"]["usd_per_month"], "${:.4f}", "-41.5%"),
    ("  requests", lambda act: act.audit["bill"]["requests_usd_per_month"], "${:.4f}", ""),
    ("  storage", lambda act: act.audit["bill"]["storage_usd_per_month"], "${:.4f}", ""),
    ("Compute a day", lambda act: act.day.cpu_seconds, "{:.1f} CPU s", "-34.2%"),
]


def summary(outcome: Outcome) -> str:
    table = [("", "Before", "After", "Change", "Article")]
    for label, figure, form, article in ROWS:
        before, after = figure(outcome.before), figure(outcome.after)
        name, change = label.format_map(outcome.before.day.runs), f"{after / before - 1:+.1%}"
        table.append((name, form.format(before), form.format(after), change, article))
    lines = ["{:<18}{:>12}{:>12}{:>10}{:>10}".format(*row).rstrip() for row in table]
    return "\n".join([*lines, "", CAVEAT])
