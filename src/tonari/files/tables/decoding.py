"""From a file's bytes to UTF-8, in pieces that end where a row ends."""

import codecs
import re
from collections.abc import Iterator
from itertools import islice
from typing import IO

from tonari.files.tables.limits import MAX_CELL_CHARACTERS, MAX_ROW_BYTES
from tonari.files.tables.messages import Decision, TableError, quote

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Offered Greek too, chardet cannot tell what café says.
_CODE_PAGES = ("cp1252", "cp1250", "cp1251", "cp1254", "cp932", "big5hkscs", "gb18030", "cp949")
# chardet's names, and the codecs that read all that Windows saves under them.
_CODECS = {"ascii": "utf-8", "big5hkscs": "cp950"}
# A few words score far below prose. A reading needs this much, and twice as much as any other.
_LEAST_CONFIDENCE, _LEAD = 0.001, 2
# No character of a code page above holds one of these bytes.
_WORD_BREAK = re.compile(rb"[\1-/:-?]+")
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

        sample = raw[:4096] if 0 in raw or raw.startswith(codecs.BOM_UTF8) else _foreign_words(raw)
        guesses = chardet.detect_all(
            sample,
            ignore_threshold=True,
            include_encodings=_UNICODE + _CODE_PAGES,
            no_match_encoding=None,
            compat_names=False,
        )
        close = guesses[0]["confidence"] / _LEAD
        likely = {guess["encoding"] for guess in guesses if guess["confidence"] > close}
        # Of encodings that give the same text, the first listed stands for them all.
        names = [_CODECS.get(name, name) for name in _UNICODE + _CODE_PAGES if name in likely]
        readings = {sample.decode(name, "replace").strip(): name for name in reversed(names)}
        if len(readings) != 1 or guesses[0]["confidence"] < _LEAST_CONFIDENCE:
            shown = " or ".join(f"{quote(text)} in {name}" for text, name in readings.items())
            raise TableError(
                "The file is not a table of a known kind, or its encoding is in doubt"
                f"{shown and f': it could say {shown}'}. {_ADVICE}"
            )
        [(text, encoding)] = readings.items()
        if not encoding.startswith("utf-8"):
            foreign = (word for word in text.split() if not word.isascii())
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


def _foreign_words(raw: bytes) -> bytes:
    """Each word that is not plain, once: the digits around them say nothing of an encoding."""
    lines = islice((line for line in raw.splitlines() if not line.isascii()), 5000)
    words = dict.fromkeys(_WORD_BREAK.split(b" ".join(lines)))
    return b" %b " % b" ".join(word for word in words if not word.isascii())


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
