"""What every reader of users' files and names shares."""

import difflib
import importlib
import os
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import ModuleType

from symrsv.errors import Error, TooLarge

FilePath = str | os.PathLike[str]

EXAMPLES = Path(__file__).parents[1] / "examples"
MAX_FILE_BYTES = 20_000_000


def normalise(text: str) -> str:
    """Text with accents in one Unicode form, plain spaces for non-breaking ones, and one line ending."""
    text = unicodedata.normalize("NFC", text).removeprefix("\ufeff")
    return text.replace("\r\n", "\n").translate({0x0D: "\n", 0xA0: " ", 0x202F: " "})


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence, after a space, that offers the known name nearest to ``name``; or nothing."""
    by_folded = {candidate.casefold(): candidate for candidate in sorted(known)}
    nearest = difflib.get_close_matches(name[:200].casefold(), by_folded, n=1, cutoff=0.6)
    return f" Did you mean {by_folded[nearest[0]]}?" if nearest else ""


def listed(items: Sequence[str], most: int = 12) -> str:
    """The first few items, for messages."""
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def locate(path: FilePath, error: type[Error]) -> Path:
    """The file that ``path`` means: itself, or a bundled one for ``example:NAME``."""
    text = os.fspath(path)
    if not text.startswith("example:"):
        return Path(text)
    name = text.removeprefix("example:")
    bundled = {file.name.partition(".")[0]: file for file in EXAMPLES.glob("*.txt")}
    if name not in bundled:
        raise error(f"There is no example {name}.{suggestion(name, bundled)} `symrsv examples` lists them.")
    return bundled[name]


def read_text(path: FilePath, error: type[Error]) -> str:
    """The normalised text of a UTF-8 file. A file that cannot be read raises ``error``."""
    file = locate(path, error)
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise TooLarge(f"{file} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB.")
        text = file.read_text(encoding="utf-8-sig")
    except OSError as problem:
        raise error(f"Cannot read {file}: {problem.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise error(f"{file} is binary, or in another encoding than UTF-8. Save it as UTF-8 text.") from None
    except ValueError:
        raise error(f"{os.fspath(path)!r} is not a valid path. Check it.") from None
    if "\0" in text:
        raise error(f"{file} is binary, or in UTF-16. Save it as UTF-8 text.")
    return normalise(text)


def optional_module(name: str, extra: str) -> ModuleType:
    """A library that one of the package's extras installs, or an error with the install command."""
    try:
        return importlib.import_module(name)
    except ImportError:
        raise Error(
            f'This needs {name.partition(".")[0]}. In your copy of symrsv, run: pip install ".[{extra}]"'
        ) from None
