"""The command line. Commands import what they need when they run, so that each starts quickly."""

import sys
from collections.abc import Sequence

import click

from tree2rules import __version__
from tree2rules.cli import audit, consult, deploy, examples, fmt, importing, learn, memory, signals, streams, verify
from tree2rules.errors import Error, PlacedError
from tree2rules.option_names import naming_flags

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


_SOURCES = (learn.learn, importing.import_)
for _command in (*_SOURCES, *deploy.COMMANDS, *consult.COMMANDS, *audit.COMMANDS, verify.verify, fmt.fmt):
    _command.epilog = examples.epilog(str(_command.name))
    commands.add_command(_command)


def main(arguments: Sequence[str] | None = None) -> int:
    """Without `arguments`, this is the process's own command line."""
    if arguments is None:
        streams.guard_standard_streams()
        signals.exit_cleanly_on_signals()
        memory.conserve_if_limited()
    try:
        words = list(sys.argv[1:] if arguments is None else arguments)
        with naming_flags(), commands.make_context("tree2rules", words) as context:
            found = commands.invoke(context)
        sys.stdout.flush()
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.ClickException as error:
        error.show()
    except KeyboardInterrupt, click.Abort:
        return _INTERRUPTED
    except BrokenPipeError:
        streams.drop_unwritten_output()
        return _PIPE_CLOSED
    except Exception as error:
        message = _message(error)
        if message is None:
            raise
        streams.drop_unwritten_output()
        print(message, file=sys.stderr)
    else:
        return int(bool(found))
    return _BAD_INPUT


def _message(error: Exception) -> str | None:
    """What to tell the user, or None for a bug, which keeps its traceback."""
    if memory.is_shortage(error):
        return f"error: {memory.shortage_message()}"
    if isinstance(error, PlacedError):
        return str(error)
    if isinstance(error, Error):
        return f"error: {error}"
    if not isinstance(error, OSError):
        return None
    if error.errno is None:
        # No system call failed, so it is a library's own complaint, such as that it cannot be loaded.
        return f"error: {error}"
    return f"error: {error.filename or 'cannot write the output'}: {error.strerror}"
