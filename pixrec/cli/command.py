"""What every command has: flags of its own, help, and parsing."""

import dataclasses
import difflib
import textwrap
from collections.abc import Callable, Sequence

from absl import flags


class UsageError(Exception):
    """The command line itself is wrong."""


@dataclasses.dataclass(frozen=True)
class Command:
    """A subcommand.

    Attributes:
        usage: What follows "pixrec".
        description: Shown under the usage, with examples.
        flags: The command's own registry, so that its help shows no others.
        run: Takes the arguments that are not among `flags`, and returns the exit status.
    """

    usage: str
    description: str
    flags: flags.FlagValues
    run: Callable[[list[str]], int]

    def help(self) -> str:
        lines = [f"Usage: pixrec {self.usage}", "", textwrap.dedent(self.description).strip(), "", "Flags:"]
        for name in self.flags:
            flag = self.flags[name]
            lines.append(f"  --[no]{name}" if flag.boolean else f"  --{name}")
            default = (
                ""
                if flag.default in (None, False, []) and flag.default_as_str != "'0'"
                else f" Default: {flag.default_unparsed}."
            )
            lines += textwrap.wrap(f"{flag.help}{default}", 100, initial_indent=" " * 6, subsequent_indent=" " * 6)
        return "\n".join([*lines, "  --flagfile", "      A file with one flag on each line."])

    def parse(self, arguments: Sequence[str]) -> list[str]:
        self.flags.unparse_flags()
        try:
            return self.flags(["pixrec", *arguments], known_only=True)[1:]
        except (flags.Error, UnicodeError) as error:
            raise UsageError(str(error)) from None


def refuse_extras(own: flags.FlagValues, extras: Sequence[str]) -> None:
    if not extras:
        return
    name = extras[0].partition("=")[0]
    if not name.startswith("-"):
        raise UsageError(
            f"Unexpected argument {extras[0]!r}. Give a flag as --name=VALUE, and quote a glob or a path with spaces."
        )
    guesses = difflib.get_close_matches(name.lstrip("-"), list(own), n=1)
    raise UsageError(f"Unknown flag {name}." + (f" Did you mean --{guesses[0]}?" if guesses else ""))


def one_path(own: flags.FlagValues, arguments: Sequence[str]) -> str:
    """The single positional argument of a command that reads records."""
    paths = [argument for argument in arguments if not argument.startswith("-")]
    refuse_extras(own, [argument for argument in arguments if argument.startswith("-")] + paths[1:])
    if not paths:
        raise UsageError("Name the records to read: a folder, a file or a glob.")
    return paths[0]


def reading_flags(*, parallel: bool = False) -> flags.FlagValues:
    """A new registry with the flags that the commands that read records share."""
    own = flags.FlagValues()
    flags.DEFINE_string("split", None, "Only this split. By default, all of them.", own)
    if parallel:
        flags.DEFINE_integer("workers", None, "Processes. By default, one for each core.", 1, flag_values=own)
    return own
