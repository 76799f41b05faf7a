"""Audits a location, and alerts an SNS topic to dangers, to gaps, or to waste over a limit.

usage: nightly_audit.py LOCATION DOLLARS TOPIC_ARN
"""

import sys

import boto3
import lowtide

SNS_MESSAGE_CHARACTERS = 60_000


def alarm(location: str, dollars: float) -> str | None:
    try:
        report = lowtide.audit(location, fail_over=dollars, html="audit.html")
    except lowtide.LowtideError as error:
        return str(error)
    dangers = [finding.summary for finding in report.findings if finding.severity == "danger"]
    return "\n".join(dangers) or None


def main(location: str, dollars: str, topic: str) -> None:
    if message := alarm(location, float(dollars)):
        boto3.client("sns").publish(
            TopicArn=topic, Subject="lowtide audit", Message=message[:SNS_MESSAGE_CHARACTERS]
        )
        sys.exit(message)


if __name__ == "__main__":
    main(*sys.argv[1:])
