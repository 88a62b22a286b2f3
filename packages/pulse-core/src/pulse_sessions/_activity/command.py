"""One program with its arguments."""

import attrs

from pulse_sessions._activity.programs import Purpose, purpose_of


@attrs.frozen
class ShellCommand:
    """One program with its arguments, without wrappers such as `sudo` or `uv run`."""

    program: str
    """In lower case, without its folder or `.exe`. Every version of Python is `python`."""
    arguments: tuple[str, ...]
    writes: tuple[tuple[str, bool], ...] = ()
    """Files that its output goes to, each with whether it is appended."""
    stdin: str = ""
    """A heredoc, or the text that `echo` pipes to it."""
    purpose: Purpose = attrs.field(init=False, eq=False)
    """What it is for."""

    def __attrs_post_init__(self) -> None:
        object.__setattr__(self, "purpose", purpose_of(self))

    @property
    def operands(self) -> list[str]:
        """The arguments that are not options."""
        return [argument for argument in self.arguments if not argument.startswith("-")]

    @property
    def subcommand(self) -> tuple[str, ...]:
        """The arguments from the subcommand on: `git -C app push -f` gives `("push", "-f")`."""
        words = self.arguments
        while words and words[0].startswith("-"):
            words = words[2 if words[0] in ("-C", "-c") else 1 :]
        return words

    def has_flag(self, letters: str, *names: str) -> bool:
        """Whether one of these short options, alone or in a cluster, or one of the long ones is given."""
        return any(
            word in names or (word[:1] == "-" and word[1:].isalpha() and any(letter in word for letter in letters))
            for word in self.arguments
        )

    def __str__(self) -> str:
        return " ".join((self.program, *self.arguments))
