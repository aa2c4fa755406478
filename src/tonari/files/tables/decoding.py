"""From a file's bytes to UTF-8, in pieces that end where a row ends."""

import codecs
import re
from collections.abc import Iterator
from itertools import islice
from typing import IO

from tonari.files.tables.limits import MAX_CELL_CHARACTERS, MAX_ROW_BYTES
from tonari.files.tables.messages import Decision, TableError, quote

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Offered other one-byte code pages too, chardet takes café for Russian and año for Czech.
_CODE_PAGES = ("cp1252", "cp932", "big5hkscs", "gb18030", "cp949")
# chardet's names, and the codecs that read all that Windows saves under them.
_CODECS = {"ascii": "utf-8", "big5hkscs": "cp950"}
# A table is mostly digits, so even a right guess has a confidence far below that for prose.
_LEAST_CONFIDENCE = 0.003
_ADVICE = (
    "Name its encoding with --encoding (such as cp1252, shift_jis, big5 or gb18030), "
    "or save it as UTF-8."
)


class Decoder:
    """Reads a seekable file as UTF-8, in the encoding that is given or that chardet names."""

    def __init__(self, file: IO[bytes], encoding: str | None, decisions: list[Decision]) -> None:
        self.file, self.decisions = file, decisions
        self.encoding = encoding and codecs.lookup(encoding).name

    @property
    def is_utf8(self) -> bool:
        """Whether the bytes so far need no decoding."""
        return self.encoding in (None, "utf-8", "utf-8-sig")

    def pieces(self, size: int) -> Iterator[bytes]:
        """The file from its top, in pieces of about `size` bytes that hold whole rows."""
        rest = b""
        for text in self._decoded(size):
            text = rest + text
            end = _last_row_end(text)
            text, rest = text[:end], text[end:]
            if len(rest) > MAX_ROW_BYTES:
                raise TableError(f"A row is longer than {MAX_ROW_BYTES:,} bytes, the limit.")
            if text:
                yield text
        if rest:
            yield rest

    def _decoded(self, size: int) -> Iterator[bytes]:
        self.file.seek(0)
        decoder, bom = None, codecs.BOM_UTF8
        # Whole lines, so that chardet never sees half a character.
        while raw := self.file.read(size) + self.file.readline(MAX_ROW_BYTES):
            if self.encoding is None and not _is_plain(raw):
                self.encoding = self._detect(raw)
            if self.encoding is not None:
                decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                raw = self._decode(decoder, raw)
            yield raw.removeprefix(bom)
            bom = b""
        if decoder is not None:
            yield self._decode(decoder, b"")

    def _detect(self, raw: bytes) -> str:
        import chardet

        # chardet scores only the start of what it is given, and plain lines tell it nothing.
        sample = b"".join(line for line in raw.splitlines(keepends=True) if not _is_plain(line))
        guess = chardet.detect(
            sample,
            include_encodings=_UNICODE + _CODE_PAGES,
            no_match_encoding=None,
            compat_names=False,
        )
        if guess["encoding"] is None or guess["confidence"] < _LEAST_CONFIDENCE:
            raise TableError(
                f"The file is not a table of a known kind, or its encoding is in doubt. {_ADVICE}"
            )
        encoding = _CODECS.get(guess["encoding"], guess["encoding"])
        if not encoding.startswith("utf-8"):
            words = re.finditer(r"[^,;\s]+", sample.decode(encoding, "ignore"))
            foreign = (word[0] for word in words if not word[0].isascii())
            example = "".join(f", which gives {quote(word)}" for word in islice(foreign, 1))
            message = f"Read the text as {encoding}{example} (--encoding overrides)."
            self.decisions.append(Decision("encoding", message))
        return encoding

    def _decode(self, decoder: codecs.IncrementalDecoder, raw: bytes) -> bytes:
        try:
            return decoder.decode(raw, final=not raw).encode()
        except UnicodeError:
            raise TableError(
                f"The file is not {self.encoding} text throughout. {_ADVICE}"
            ) from None


def _is_plain(raw: bytes) -> bool:
    """Whether these bytes say the same in every encoding that they could be in."""
    return raw.isascii() and 0 not in raw


def _last_row_end(text: bytes) -> int:
    """The offset after the last line end that is outside quotation marks."""
    # A final CR may be half of a CRLF, so it does not count.
    last = text.rfind(b"\n") + 1 or text.rfind(b"\r", 0, -1) + 1
    if b'"' not in text:
        return last
    end, quotes = last, text.count(b'"', 0, last)
    while quotes % 2:
        before = text.rfind(b'"', 0, end)
        earlier = text.rfind(b"\n", 0, before) + 1 or text.rfind(b"\r", 0, before) + 1
        if last - before > 4 * MAX_CELL_CHARACTERS:
            return last  # No cell is so long: the odd mark is a character, as in 5" nails.
        end, quotes = earlier, quotes - text.count(b'"', earlier, end)
    return end
