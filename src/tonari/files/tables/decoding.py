"""From a file's bytes to UTF-8, in pieces that end where a row ends."""

import codecs
import re
from collections.abc import Iterator
from itertools import islice
from typing import IO

from .encodings import detect, foreign_words
from .limits import MAX_CELL_CHARACTERS, MAX_ROW_BYTES
from .messages import Decision, TableError, quote


class Decoder:
    """Reads a seekable file as UTF-8. The first piece that is not ASCII settles the encoding."""

    def __init__(self, file: IO[bytes], encoding: str | None, decisions: list[Decision]) -> None:
        self.file, self.encoding, self.decisions = file, encoding, decisions
        self.bom = False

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
        decoder, at_top = None, True
        while raw := self._read_lines(size):
            if self.encoding is None and (not raw.isascii() or _is_wide(raw)):
                self._detect(raw)
            if self.encoding is not None:
                decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                text = self._decode(decoder, raw)
                self.bom |= raw.startswith(codecs.BOM_UTF8) or self.encoding != "utf_8"
                raw = text.removeprefix(codecs.BOM_UTF8) if at_top else text
            at_top = False
            yield raw
        if decoder is not None:
            yield self._decode(decoder, b"")

    def _read_lines(self, size: int) -> bytes:
        """The next bytes. The detector must not see half a character, so it gets whole lines."""
        raw = self.file.read(size)
        if self.encoding is None and not raw.isascii() and not _is_wide(raw):
            raw += self.file.readline(MAX_ROW_BYTES)
        return raw

    def _detect(self, raw: bytes) -> None:
        wide = _is_wide(raw)
        if not wide and raw.decode(errors="ignore").encode() == raw:
            self.encoding = "utf_8"
            return
        sample = raw[:4096] if wide else foreign_words(raw)
        self.encoding = detect(sample, wide)
        words = re.split(r"[,;\s]", sample.decode(self.encoding, "ignore"))
        foreign = (word for word in words if not word.isascii())
        example = "".join(f", which gives {quote(word)}" for word in islice(foreign, 1))
        message = f"Read the text as {self.encoding}{example} (--encoding overrides)."
        self.decisions.append(Decision("encoding", message))

    def _decode(self, decoder: codecs.IncrementalDecoder, raw: bytes) -> bytes:
        try:
            return decoder.decode(raw, final=not raw).encode()
        except UnicodeError:
            raise TableError(
                f"The file is not {self.encoding} text throughout. Name its encoding with "
                "--encoding, or save it as UTF-8."
            ) from None


def _is_wide(raw: bytes) -> bool:
    """Whether bytes are full of NULs, as UTF-16 is, whose lines do not end at a single byte."""
    return raw.count(0, 0, 1000) * 5 > min(len(raw), 1000)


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
