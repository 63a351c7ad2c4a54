"""The command that serves the web page."""

import signal
import sys
import threading
import webbrowser
from contextlib import suppress

import click

from runner import extras
from runner.cli.output import json_option, print_json, say
from runner.spec.problems import Failure


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65_535), metavar="N", default=0, help="By default, a free one."
)
@click.option(
    "--open/--no-open",
    "browse",
    default=None,
    help="Open it in a browser. That is the default at a terminal.",
)
@json_option
def ui(port: int, browse: bool | None, as_json: bool) -> None:
    """Serve a page on this machine, to watch runs and answer them."""
    extras.require("ui", "the page")
    from runner.web.server import serving

    with serving(port=port) as served, suppress(KeyboardInterrupt):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        if as_json:
            print_json({"url": served.url}, on_one_line=True)
        else:
            say(f"{served.url}\nWhoever has this address can answer your runs. Ctrl-C stops it.")
        if browse or (browse is None and sys.stdout.isatty() and not as_json):
            # Some browsers do not return until they are closed.
            opening = (served.single_use_url,)
            threading.Thread(target=webbrowser.open, args=opening, daemon=True).start()
        served.thread.join()
        raise Failure("the page's server has stopped: start it again with `looprun ui`")
