"""Passwords in URLs: where they lie, and how they are kept out of results and errors."""

import re
import traceback
from collections.abc import Callable, Iterable, Mapping
from os import PathLike, fsdecode
from typing import Any, TypeVar
from urllib.parse import quote, unquote, unquote_plus

from assay.core.errors import AssayError

Output = TypeVar("Output")
MASK = "***"
# A Path keeps one slash of the two, and a command's argument may start with --join=.
_SCHEME = re.compile(r"(?:^|^[^\s:=]+=)\s*(?:jdbc:)?[A-Za-z][\w+.-]+://?")
_SECRET_NAME = r"[\w.-]*(?:pass|pwd|secret|token|key(?![a-z])|credential|odbc_connect|dsn|conninfo)[\w.-]*"
_SECRET = re.compile(rf"[?&;]{_SECRET_NAME}=(.*?)(?=&[\w.-]+=|\Z)", re.IGNORECASE | re.DOTALL)
_USER = re.compile(r"[?&](?:user|username|uid)=([^&]*)", re.IGNORECASE)
_ADDRESS = re.compile(r"(?:.*@)?(?:\[[^\]]*\]|[^:/?@]*)(?::\d+)?(?:/[^?@]*)?(?:[?;][^@]*)?", re.DOTALL)


def _spans(text: str) -> list[tuple[int, int]]:
    """Where the secrets of a URL lie, from left to right.

    People paste passwords without encoding them, so the one in the user part runs to the last @, unless that
    belongs to a secret or a user's name in the query.
    """
    if (scheme := _SCHEME.match(text)) is None:
        return []
    start = scheme.end()
    values = sorted(found.span(1) for pattern in (_SECRET, _USER) for found in pattern.finditer(text, start))
    query = next((low for low, _ in values if _ADDRESS.fullmatch(text, start, low)), len(text))
    user = re.compile(r"[^:/?]*:(.*)@", re.DOTALL).match(text, start, query)
    after = [found.span(1) for found in _SECRET.finditer(text, user.end() if user else start)]
    return [(low, high) for low, high in ([user.span(1)] if user else []) + after if low < high]


def _rewritten(text: str, change: Callable[[str], str]) -> str:
    for low, high in reversed(_spans(text)):
        text = text[:low] + change(text[low:high]) + text[high:]
    return text


def masked(text: str) -> str:
    """A URL with *** for each secret. Other text is left as it is."""
    return _rewritten(text, lambda secret: MASK)


def encoded(url: str) -> str:
    """The URL with its secrets percent-encoded, so that no parser takes a part of one for the host.

    A secret of ***, as in a command that was copied from a report, is left for the driver to look up.
    """
    return _rewritten(url, lambda secret: "" if secret == MASK else quote(unquote(secret), safe=""))


def scrubbed(message: str, url: str) -> str:
    """A driver's message without the secrets of the URL, however it spells them."""
    secrets = [url[low:high] for low, high in _spans(url)]
    forms = {form for one in secrets for form in (one, unquote(one), unquote_plus(one), quote(unquote(one), safe=""))}
    for form in sorted(forms | {repr(form)[1:-1] for form in forms}, key=len, reverse=True):
        message = re.sub(rf"(?<![^\W_]){re.escape(form)}(?![^\W_])", MASK, message)
    return message


def guarded(work: Callable[[], Output], arguments: Iterable[Any]) -> Output:
    """Does the work. An error that repeats a secret of the arguments is replaced, along with its causes."""
    swaps = [swap for text in _texts(arguments) for swap in _swaps(text)]
    try:
        return work()
    except Exception as error:
        told = _story(error) if swaps else ""
        if not any(old in told for old, _ in swaps):
            raise
        kind, message = (AssayError, str(error)) if isinstance(error, AssayError) else (RuntimeError, told)
    for old, new in swaps:
        message = message.replace(old, new)
    raise kind(message)  # outside the handler, or the first error would hang on as its context


def _story(error: BaseException) -> str:
    """The traceback, with the causes that `from None` only hides."""
    hidden = error.__context__ if error.__suppress_context__ else None
    return "".join(traceback.format_exception(error)) + (_story(hidden) if hidden else "")


def _texts(values: Iterable[Any]) -> Iterable[str]:
    for value in values:
        if isinstance(value, str | PathLike):
            yield fsdecode(value)
        elif isinstance(value, Mapping | list | tuple) and len(value) < 100:  # a longer one is data
            members = value.values() if isinstance(value, Mapping) else value
            yield from (member for member in members if isinstance(member, str))


def _swaps(text: str) -> Iterable[tuple[str, str]]:
    """Each secret with the marks around it, as typed, in quotes, and as a Path would spell it or its last part."""
    for low, high in _spans(text):
        before, secret, after = text[low - 1], text[low:high], "" if text[low - 1] == "=" else "@"
        for form in (secret, repr(secret)[1:-1], re.sub("/+", "/", secret)):
            yield before + form + after, before + MASK + after
        if "/" in secret and (last := secret.rpartition("/")[2]):
            yield last + after, MASK + after
