"""The command line. Commands import what they need when they run, so that each starts quickly."""

import os
import signal
import sys
from collections.abc import Sequence

import click

from tree2rules import __version__
from tree2rules.cli import audit, consult, deploy, learn, verify
from tree2rules.errors import Error, PlacedError

_BAD_INPUT, _INTERRUPTED, _PIPE_CLOSED = 2, 130, 141


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="tree2rules")
def commands() -> None:
    """Learn short IF-THEN rules from a table, and compile them to code that decides exactly as they do.

    Exit 0 is success, 1 means that an audit command found something, and 2 is bad input or usage.
    """


for _command in (learn.learn, *deploy.COMMANDS, *consult.COMMANDS, *audit.COMMANDS, verify.verify):
    commands.add_command(_command)


def main(arguments: Sequence[str] | None = None) -> int:
    """Without `arguments`, this is the process's own command line."""
    if arguments is None:
        # Exiting, unlike being killed, removes a half-written draft of the output.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with commands.make_context("tree2rules", list(sys.argv[1:] if arguments is None else arguments)) as context:
            found = commands.invoke(context)
        sys.stdout.flush()
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.ClickException as error:
        error.show()
    except Error as error:
        print(error if isinstance(error, PlacedError) else f"error: {error}", file=sys.stderr)
    except MemoryError:
        print("error: there is not enough memory for this job", file=sys.stderr)
    except (KeyboardInterrupt, click.Abort):
        return _INTERRUPTED
    except OSError as error:
        # Python would try the failed write again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return _PIPE_CLOSED
        print(f"error: {error.filename or 'cannot write the output'}: {error.strerror or error}", file=sys.stderr)
    else:
        return int(bool(found))
    return _BAD_INPUT
