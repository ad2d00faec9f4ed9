"""Commands that run the bot."""

import gc
import json
import logging
import os
import signal
import sys
import threading
from pathlib import Path

import click


def _start_logging(level: int) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("bot").setLevel(level)


def _stop_signal() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop


@click.command()
@click.option("--host", default="0.0.0.0", show_default=True, help="The address to listen on. PORT sets the port.")
def serve(host: str) -> None:
    """Run the bot."""
    from bot.core.settings import load_settings
    from bot.server.service import Service

    _start_logging(logging.INFO)
    stop = _stop_signal()
    # A thread that waits for its turn gets it sooner, which keeps Slack's answers quick during uploads.
    sys.setswitchinterval(0.0005)
    # A full collection walks every cached name, and would stall an answer for 100 ms.
    gc.freeze()
    gc.set_threshold(20_000, 20, 1000)
    service = Service(load_settings(os.environ), host)
    logging.getLogger("bot").info("listening on %s", service.url)
    stop.wait()
    service.stop()


@click.command()
@click.argument("reports", nargs=-1, type=click.Path(path_type=Path))
@click.option("--port", default=8765, show_default=True, help="The page's port; 0 takes any free one.")
def demo(reports: tuple[Path, ...], port: int) -> None:
    """Try the real bot against local stand-ins for Slack and GitHub. REPORTS replace the sample history."""
    from bot.demo.run import running_demo

    _start_logging(logging.WARNING)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:  # All of it is on loopback.
        del os.environ[name]
    stop = _stop_signal()
    with running_demo(reports, port) as url:
        click.echo(f"The demo is at {url} (Ctrl+C stops it, and nothing is kept).")
        stop.wait()


@click.command()
@click.option("--url", default="", help="The bot's public address. Without it, the app uses Socket Mode.")
def manifest(url: str) -> None:
    """Print the Slack app's manifest."""
    from bot.core.settings import load_settings
    from bot.slack.manifest import manifest as build

    if url and not url.startswith("https://"):
        raise click.BadParameter("Slack needs an address that starts with https://.", param_hint="--url")
    click.echo(json.dumps(build(load_settings(os.environ).commands, url), indent=2, ensure_ascii=False))
