"""Shortens long text in such a way that redaction still recognises the secrets in what is left."""

_TOKEN_CHARACTERS = bytes(range(ord("!"), ord("~") + 1)).decode()


def head(text: str, limit: int) -> str:
    """The start of a text. It never ends inside a token, since half a secret would escape redaction."""
    return text if len(text) <= limit else text[:limit].rstrip(_TOKEN_CHARACTERS)


def tail(text: str, limit: int) -> str:
    """The end of a text, from the start of a line or sentence, so that a secret keeps the name that gives it away."""
    if len(text) <= limit:
        return text
    end = text[-limit:]
    return next((end.partition(mark)[2] for mark in ("\n", ". ", "。") if mark in end.rstrip()), "")


def edges(text: str, limit: int) -> str:
    """The start and the end of a text, which is all that is read of a long one."""
    return text if len(text) <= 2 * limit else f"{head(text, limit)}\n{tail(text, limit)}"
