"""./dev demo: starts local servers, fills the lake, and does one of three things with it."""

import argparse
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

from lab import ROOT, servers
from lab.buckets import Bucket
from lab.program import PROGRAM, Lowtide

from demo import loop
from demo.lake import ACCESS_LOG, LABEL, SETTINGS, Lake

REPORTS = "build/demo"
PICTURE = "docs/images/report.png"
PICTURE_SIZE = "1200,1000"
INTRODUCTION = f"""\
{LABEL}
Filling two buckets on a local MinIO. Nothing here reaches AWS.
  s3://lake       versioned: the Hudi tables orders and payments, and the Iceberg table shipments
  s3://analytics  the Delta table events, landing files, exports, EMR logs and Athena results
A job keeps writing to orders. {ACCESS_LOG} has a made-up day of requests."""


def run_loop(lake: Lake, lowtide: Lowtide) -> None:
    print(f"$ cat lowtide.toml\n{SETTINGS}", end="")
    loop.run(lake, lowtide)
    (ROOT / REPORTS).mkdir(parents=True, exist_ok=True)
    for page in lowtide.home.glob("*.html"):
        shutil.copy(page, ROOT / REPORTS)
    loop.say(
        f"The audits as web pages: {REPORTS}/before.html and {REPORTS}/after.html\n"
        "To try commands on such a lake yourself: ./dev demo lake"
    )


def leave_running(lake: Lake, lowtide: Lowtide) -> None:
    variables = {
        **lowtide.variables,
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "XDG_STATE_HOME": lowtide.env["XDG_STATE_HOME"],
    }
    loop.say("Paste these lines into a new terminal. They turn it from AWS to this lake.")
    print(f"cd {shlex.quote(str(lowtide.home))}")
    print("unset AWS_PROFILE AWS_DEFAULT_PROFILE AWS_SESSION_TOKEN AWS_ENDPOINT_URL_S3")
    print("unset AWS_IGNORE_CONFIGURED_ENDPOINT_URLS")
    for name, value in variables.items():
        print(f"export {name}={shlex.quote(value or '')}")
    print(f'export PATH={shlex.quote(str(PROGRAM.parent))}:"$PATH"')
    print(f"lowtide audit s3://lake s3://analytics --access-logs {ACCESS_LOG}")
    loop.say("That folder has a lowtide.toml. Ctrl-C here stops the job and removes the lake.")
    with lake.job(seconds_between_commits=20):
        signal.pause()


def take_picture(lake: Lake, lowtide: Lowtide) -> None:
    loop.audit(lake, lowtide, "report.html")
    command = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--hide-scrollbars"]
    command += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command += [f"--user-data-dir={lowtide.home / 'chromium'}", f"--window-size={PICTURE_SIZE}"]
    command += [f"--screenshot={ROOT / PICTURE}", (lowtide.home / "report.html").as_uri()]
    subprocess.run(command, check=True, capture_output=True)
    loop.say(f"Wrote {PICTURE}.")


def main() -> None:
    modes = {"loop": run_loop, "lake": leave_running, "picture": take_picture}
    parser = argparse.ArgumentParser(prog="./dev demo")
    parser.add_argument(
        "mode",
        nargs="?",
        choices=list(modes),
        default="loop",
        help="loop (the default) audits, optimizes and audits; lake leaves the lake running for "
        f"your own commands; picture writes {PICTURE}",
    )
    mode = parser.parse_args().mode
    if mode == "picture" and not shutil.which("chromium"):
        parser.error("the picture needs the program chromium; install it first")
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)

    loop.say(INTRODUCTION)
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        if mode == "lake":
            stack.enter_context(suppress(KeyboardInterrupt))
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lowtide-demo-")))
        minio, moto = pool.map(stack.enter_context, (servers.minio(), servers.moto()))
        lake = Lake(Bucket.create(minio, "lake", versioned=True), Bucket.create(minio, "analytics"))
        lake.fill(moto.client("glue"), home)
        modes[mode](lake, Lowtide(home).on(minio).with_env(AWS_ENDPOINT_URL_GLUE=moto.endpoint))


if __name__ == "__main__":
    main()
