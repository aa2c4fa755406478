"""The encoding of text that is not UTF-8. chardet gives scores, and a close call is refused."""

import re

from .messages import TableError, quote

_WIDE = ("utf-16", "utf-16-le", "utf-16-be", "utf-32")
# What spreadsheets save, and what each score is multiplied by. Windows-1252 is by far the
# commonest, and chardet scores almost any pair of high bytes well as Korean.
_ODDS = {
    **dict.fromkeys(("cp1250", "cp1251", "cp1253", "cp1254", "cp932", "big5hkscs", "gb18030"), 1.0),
    "cp1252": 2.0,
    "cp949": 0.2,
}
# A reading must score this much, and this many times any other, to be taken without asking.
_LEAST_SCORE, _LEAD = 0.006, 2
# Units and currencies belong to no language, so no score speaks for them. These are Windows-1252's.
_SIGN = re.compile(r"°[CF]|µ[gms]|[€£°±²³×–—\xa0](?![@-~\x81-\xfe])".encode("cp1252"))
# No multi-byte character holds one of these bytes.
_WORD_BREAK = re.compile(rb"[\0-/:-?]+")
_MOST_WORDS = 5000


def foreign_words(raw: bytes) -> bytes:
    """Each word with bytes outside ASCII, once. Among digits, a detector would overlook them."""
    lines = (line for line in raw.splitlines() if not line.isascii())
    words: dict[bytes, None] = {}
    for line in lines:
        words.update((word, None) for word in _WORD_BREAK.split(line) if not word.isascii())
        if len(words) > _MOST_WORDS:
            break
    return b" %b " % b" ".join(words)


def detect(sample: bytes, wide: bool) -> str:
    """The encoding of a `wide` file's first bytes, or of another's `foreign_words`."""
    if not wide and _SIGN.sub(b"", sample).isascii():
        return "cp1252"
    from chardet import detect_all

    guesses = detect_all(
        sample,
        ignore_threshold=True,
        include_encodings=_WIDE if wide else _ODDS,
        no_match_encoding=None,
        compat_names=False,
    )
    # Encodings that give the same text are no rivals.
    readings: dict[str, tuple[float, str]] = {}
    for guess in guesses:
        if name := guess["encoding"]:
            score = guess["confidence"] * _ODDS.get(name, 1.0)
            name = "cp950" if name == "big5hkscs" else name  # Big5 as Windows writes it.
            text = sample.decode(name, "replace")
            readings[text] = max(readings.get(text, (0.0, "")), (score, name))
    ranked = sorted(((*found, text) for text, found in readings.items()), reverse=True)
    best, second, *_ = [score for score, _, _ in ranked] + [0, 0]
    if best >= max(_LEAST_SCORE, _LEAD * second):
        return ranked[0][1]
    shown = " or ".join(f"{quote(text.strip())} in {name}" for _, name, text in ranked[:3])
    doubt = (
        f"its encoding is in doubt: it could say {shown}" if shown else "its encoding is unknown"
    )
    raise TableError(
        f"The file is not a table of a known kind, or {doubt}. Name the encoding with --encoding "
        "(such as cp1252, shift_jis, big5 or gb18030), or save the file as UTF-8."
    )
