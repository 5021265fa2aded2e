"""What the two commands share: environment variables, logs and one-line errors."""

import functools
import logging
import os
import sys
from pathlib import Path
from typing import Any

import click

from hockey.errors import RinkcastError

# Without -P, a child would import any `streaming` folder in the working directory instead of ours.
RINKCAST = (sys.executable, "-P", "-m", "rinkcast.cli")
TRAINER = (*RINKCAST[:-1], "rinkcast.trainer_cli")


class Logged(click.Command):
    def invoke(self, ctx: click.Context) -> Any:
        start_logs()
        return super().invoke(ctx)


_SETTINGS = {"auto_envvar_prefix": "RINKCAST", "show_default": True}
command = functools.partial(click.command, cls=Logged, context_settings=_SETTINGS)
option = functools.partial(click.option, show_envvar=True)
game_paths = click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
model_option = option(
    "--model", type=click.Path(path_type=Path), help="A model bundle.  [default: the shipped one]"
)


class Program(click.Group):
    """A group of commands whose expected failures are one line on standard error."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except RinkcastError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe has had enough
        except OSError as error:
            raise click.ClickException(str(error)) from error


def start_logs() -> None:
    """Log to standard error: for people on a terminal, and as JSON lines anywhere else."""
    import structlog

    style = os.environ.get("RINKCAST_LOG_FORMAT", "text" if sys.stderr.isatty() else "json")
    stamps: list[Any] = [structlog.stdlib.add_log_level, structlog.processors.TimeStamper("iso")]
    render: list[Any] = (
        [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
        if style == "json"
        else [
            structlog.dev.ConsoleRenderer(
                colors=sys.stderr.isatty(), exception_formatter=structlog.dev.plain_traceback
            )
        ]
    )
    structlog.configure(
        processors=stamps + render,
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
    # Libraries narrate every retry. Ours are the lines that say what an operator can do.
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[*stamps, structlog.stdlib.add_logger_name],
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, *render],
        )
    )
    level = os.environ.get("RINKCAST_LIBRARY_LOG_LEVEL", "CRITICAL").upper()
    logging.basicConfig(handlers=[handler], level=level, force=True)
