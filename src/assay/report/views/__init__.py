"""How the Result of one verb is shown, where a table of its rows is not enough.

A module here is named after its verb, and may define:

- `blocks(result, screen)`: the blocks of lines that take the place of the rows in the terminal;
- `context(result)`: the values for `templates/views/VERB.html`, which takes their place in HTML, with the styles
  of `templates/views/VERB.css`;
- `DRAWN`: the names of the further tables that these already show.
"""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from assay.core.result import Result


def part_of_view(result: Result, name: str) -> Any:
    """That part of the verb's view, or None. The verb may come from a file, so it only picks among our modules."""
    verb = result.provenance.get("verb")
    if not any(module.name == verb for module in iter_modules(__path__)):
        return None
    return getattr(import_module(f"{__name__}.{verb}"), name, None)
