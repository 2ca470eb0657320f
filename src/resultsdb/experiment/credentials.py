"""Masking credentials in text that is about to be stored, where all who read the views see it.

A value is kept only if neither its name nor its place is a secret's, and it reads as words and
numbers. A masked value becomes a digest, as in `masked-3f`, so that runs can still be told apart.
"""

import hashlib
import re
from functools import lru_cache

from resultsdb.experiment.measures import name_words

# These three are matched against a name's words, joined by underscores.
_SECRET_NAME = re.compile(
    r"secret(?!ary|ion)|pass_?(word|wd|phrase|code)|credential|(api|access|private)_?key"
    r"|(^|_)(o?auth|authori[sz]ation|bearer|creds?)(_|$)"
    r"|((token|(?<!mon)(?<!tur)key|pwd|cookies?|signature)"
    r"|(^|_)(pass|pw|pat|pin|sig|jwt|login|headers?|session_?id))(_?\d+)?$"
)
_HARMLESS_NAME = re.compile(
    r"(^|_)(bos|eos|pad|unk|sep|cls|mask|stop|start|end|first|next|per|max|min)_token$"
    r"|(error|exception|warning)$"
)
# Only its name tells a commit or a run's id from a key of the same shape.
_ID_WORD = (
    r"(?:(?:run|job|uu)?id|sha\d*|md5|\w*hash|\w*commit|rev|revision|version|checksum|digest"
    r"|fingerprint|describe|file)"
)
_ID_NAME = re.compile(rf"(^|_){_ID_WORD}$")
_AFTER_ID_NAME = re.compile(rf"(?<![a-z]){_ID_WORD}\W{{1,6}}[\w/.-]*$", re.I)

_QUOTED = r"""(?P<quote>\\*["'])(?P<quoted>(?:\\.|[^\\])*?)(?P=quote)"""
_GROUP = ""
for _ in range(4):  # brackets within brackets
    _GROUP = rf"""[\[{{(](?:"[^"]*"|'[^']*'|[^][{{}}()]|{_GROUP or "(?!)"})*+[]}})]?"""
_BARE = r"\S+?(?=[]})'\",;]*(?:\s|$)|[,;&][\w.-]+=|[]})'\"]*,[\"'])"
_NAME = re.compile(
    r"""(?<![\w.-])(?P<name>[\w.-]++)(?P<quote>\\*["']|)"""
    r"""(?:[ \t]*(?:=>|[=:])\s*|(?P<gap>,? +))"""
)
_VALUE = re.compile(
    rf"(?i:(?:bearer|basic|token) +)?(?:[bru]?{_QUOTED}|(?P<bare>\w*{_GROUP}(?!\w)|{_BARE}))"
)
_SECRET_PLACE = re.compile(
    r"""(?<=://)(?:[^\s/:"']*:(?!\d+[/"',])\S*|[^\s/"']+)(?=@)"""  # before a URL's host
    r"""|(?<![\w./-])[\w.-]++:[^\s@/"']+(?=@[A-Za-z]|@\d+\.\d+\.)"""  # the same, with no scheme
    r"""|(?P<before>(?<=\S)[?&][\w.%-]+=|\b(?i:bearer) +(?!tokens?\b))[^\s&"')]+"""
)
_WORD = re.compile(r"[A-Za-z0-9][A-Za-z0-9_+-]{7,}")
_LONG_RUN = re.compile(r"(?<![A-Za-z0-9])(?!0x)[A-Za-z0-9]{12,}")
_SYLLABLE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_NO_WORD = re.compile(
    r"[a-z]{21}|[A-Z]{17}|\d{21}|^(?=(.*?[a-f]){2})[\da-f-]{16,}$"
    r"|^(sk-(?!learn)|(hf|gh[opsu])_[a-z]*[A-Z\d]|AKIA)"
)
_NO_SECRET = re.compile(r"|true|false|none|null|nan|\d{1,3}|0?\.\d+|masked-[\da-f]+", re.I)
_LONGEST_GUESSABLE = 23


def masked(text: str, name: str = "") -> str:
    """The text without its credentials. `name` is the key or the header that it stands under."""
    if names_secret(name):
        return _mask(text)
    if not text.isalnum():
        text = _SECRET_PLACE.sub(_mask_place, _mask_named_values(text))
    return text if _names_id(name) else _WORD.sub(_mask_unreadable, text)


@lru_cache(maxsize=4096)
def names_secret(name: str) -> bool:
    words = "_".join(name_words(name))
    return bool(_SECRET_NAME.search(words)) and not _HARMLESS_NAME.search(words)


@lru_cache(maxsize=4096)
def _names_id(name: str) -> bool:
    return bool(_ID_NAME.search("_".join(name_words(name))))


def _mask(secret: str) -> str:
    """A short secret gets one of only 256 digests, so that a guess at it cannot be confirmed."""
    if _NO_SECRET.fullmatch(secret):
        return secret
    digest = hashlib.sha256(secret.encode(errors="replace")).hexdigest()
    return f"masked-{digest[: 8 if len(secret) > _LONGEST_GUESSABLE else 2]}"


def _mask_named_values(text: str) -> str:
    """As in JSON, YAML, Python's repr, a connection string, a header or a command line."""
    pieces, done = [], 0
    for pair in _NAME.finditer(text):
        if not names_secret(pair["name"]) or pair.start() < done:
            continue
        value = _VALUE.match(text, pair.end())
        if not value or (pair["gap"] and not _is_given(pair["name"], value)):
            continue
        part = "quoted" if value["quote"] else "bare"
        mask = _mask(value[part])
        if part == "bare" and mask != value[part]:
            mask = pair["quote"] + mask + pair["quote"]  # JSON stays JSON
        pieces += [text[done : value.start(part)], mask]
        done = value.end(part)
    return "".join([*pieces, text[done:]])


def _is_given(name: str, value: re.Match[str]) -> bool:
    """`--token abc` and `password 'abc'` give a value, unlike `password authentication failed`."""
    if name.startswith("--"):
        return not value[0].startswith("--")
    return name.lower() == "password" and not value[0].isalpha()


def _mask_place(place: re.Match[str]) -> str:
    before = place["before"] or ""
    return before + _mask(place[0].removeprefix(before))


def _mask_unreadable(word: re.Match[str]) -> str:
    if not _NO_WORD.search(word[0]) and all(map(_is_readable, _LONG_RUN.findall(word[0]))):
        return word[0]
    is_id = _AFTER_ID_NAME.search(word.string, max(word.start() - 200, 0), word.start())
    return word[0] if is_id else _mask(word[0])


def _is_readable(run: str) -> bool:
    """Random letters and digits change their kind far more often than `EfficientNetV2B0` does."""
    syllables = _SYLLABLE.findall(run)
    return len(syllables) <= 2 + len(run) // 4 and sum(map(str.isdigit, syllables)) <= 2
