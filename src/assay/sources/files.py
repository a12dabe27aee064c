"""From a path to bytes, and from bytes to UTF-8."""

import bz2
import difflib
import gzip
import lzma
import zlib
from collections.abc import Callable
from io import BufferedIOBase
from pathlib import Path

import chardet

from assay.core.errors import AssayError
from assay.sources import limits

_OPENERS: dict[bytes, Callable[[BufferedIOBase], BufferedIOBase]] = {
    b"\x1f\x8b": lambda file: gzip.GzipFile(fileobj=file),
    b"BZh91AY": bz2.BZ2File,
    b"\xfd7zXZ\x00": lzma.LZMAFile,
}


def extension(path: Path) -> str:
    """The extension that names the format, under any that names the compression."""
    return (Path(path.stem) if path.suffix.lower() in (".gz", ".bz2", ".xz") else path).suffix.lower()


def contents(path: Path) -> bytes:
    """A file's bytes, decompressed."""
    try:
        with path.open("rb") as file:
            opener = next((opener for magic, opener in _OPENERS.items() if file.peek(8).startswith(magic)), None)
            if opener is None and path.is_file():
                limits.check_bytes(path.stat().st_size, path.name)
                return file.read()
            return _drained(opener(file) if opener else file, path.name)
    except FileNotFoundError:
        raise _not_found(path) from None
    except IsADirectoryError:
        raise AssayError(f"{path} is a folder; name a file in it.") from None
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
        raise AssayError(f"{path.name} is damaged or cut short, and cannot be decompressed.") from error
    except OSError as error:
        raise AssayError(f"Cannot read {str(path)[:200]}: {(error.strerror or str(error)).lower()}.") from error


def as_utf8(data: bytes, name: str) -> tuple[bytes, tuple[str, ...]]:
    """The text in UTF-8 with plain line feeds, and a note if it was in another encoding."""
    encoding = chardet.detect(
        data, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True, max_bytes=max(len(data), 1)
    )["encoding"]
    if encoding is None:
        raise AssayError(f"{name} is not text; Assay reads CSV, TSV, ARFF, Parquet and lines of items.")
    text = data.decode(encoding)
    return text.encode().replace(b"\r\n", b"\n").replace(b"\r", b"\n"), ()


def _drained(stream: BufferedIOBase, name: str) -> bytes:
    chunks, size = [], 0
    while chunk := stream.read(2**24):
        size += len(chunk)
        limits.check_bytes(size, name)
        chunks.append(chunk)
    return b"".join(chunks)


def _not_found(path: Path) -> AssayError:
    beside = [other.name for other in path.parent.glob("*")]
    near = difflib.get_close_matches(path.name, beside, n=1, cutoff=0.75)
    return AssayError(f"There is no file {str(path)!r}{f'; did you mean {near[0]!r}?' if near else '.'}")
