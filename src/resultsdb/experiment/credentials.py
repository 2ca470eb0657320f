"""Masking credentials in text that is about to be stored, where all who read the views see it.

A value is kept only if neither its name nor its place is a secret's, and it reads as words and
numbers. A masked value becomes a digest, as in `masked-3f2a9c1d`, which tells runs apart.
"""

import hashlib
import re
from functools import lru_cache

from resultsdb.experiment.measures import name_words

# Names. Each pattern is matched against a name's words, joined by underscores.

_PASSWORD_NAME = re.compile(
    r"""secret(?!ary|ion) | pass_?(word|wd|phrase|code) | credential
    | (^|_) (o?auth|authori[sz]ation|creds?) (_|$)
    | (pwd | (^|_)(pass|pw|pin|login)) (_?\d+)? $""",
    re.VERBOSE,
)
_TOKEN_NAME = re.compile(
    r"""(api|access|private|master|signing|encryption|licen[cs]e)_?key | (^|_)bearer(_|$)
    | (token|cookies?|signature | (^|_)(pat|sig|jwt|headers?|session_?id)) (_?\d+)? $""",
    re.VERBOSE,
)
_KEY_NAME = re.compile(r"(^|_)key(_?\d+)?$")  # as often of a dictionary as of a lock
_HARMLESS_NAME = re.compile(
    r"""(^|_) (bos|eos|pad|unk|sep|cls|class|mask|stop|start|end|first|next|per|max|min) _token $
    | (^|_) (low|high|band|first|second|forward|backward) _pass $
    | (error|exception|warning) $""",
    re.VERBOSE,
)
# Only its name tells a commit or a run's id from a key of the same shape.
_ID_WORD = r"""(?: (?:run|job|uu)?id | sha\d* | md5 | \w*hash | \w*commit | rev | revision | version
    | checksum | digest | fingerprint | describe | file | checkpoint | (?:ml)?runs | snapshots )"""
_ID_NAME = re.compile(rf"(^|_) {_ID_WORD} $", re.VERBOSE)
_AFTER_ID_NAME = re.compile(rf"(?<![a-z]) {_ID_WORD} \W{{1,6}} [\w/.-]* $", re.VERBOSE | re.I)

# Names and values within a text.

_NAME = re.compile(
    r"""(?<![\w.-]) (?P<name>[\w.-]++) (?P<quote>\\*["']|)
    (?: [ \t]* (?:=>|[=:]) \s* | (?P<gap>,?[ ]+) )""",
    re.VERBOSE,
)
_BRACKETS = "(?!)"
for _ in range(4):  # brackets within brackets
    _BRACKETS = rf"""[\[{{(] (?: "[^"]*" | '[^']*' | [^][{{}}()] | {_BRACKETS} )*+ []}})]?"""
_END_OF_VALUE = r"""
    []})'",;]* (?:\s|$)     # a space or the end, after any closing marks
    | [,;&] [\w.-]+ =       # the next name=value
    | []})'"]* , ["']       # the next key in quotes
"""
_VALUE = re.compile(
    rf"""(?i: (?:bearer|basic|token) [ ]+ )?
    (?: [bru]? (?P<quote>\\*["']) (?P<quoted>(?:\\.|[^\\])*?) (?P=quote)
      | (?P<bare> \w*{_BRACKETS}(?!\w) | \S+?(?={_END_OF_VALUE}) ) )""",
    re.VERBOSE,
)

_JOINS_A_VALUE = re.compile("[ =:@]")  # no name or place gives a value without one of these

# Places that hold a secret under any name.

_BEFORE_HOST = re.compile(
    r"""(?<=://) [^\s/:"']* : (?!\d+[/"',]) \S* (?=@)   # user:password, but not host:port
    | (?<=://) [^\s/"']+ (?=@)                          # a token alone
    | (?<![\w./-]) [\w.-]++ : [^\s@/"']+                # user:password with no scheme,
      (?=@[A-Za-z]|@\d+\.\d+\.) (?!@(?:main|master|latest)\b)   # but not hub:model@branch
    """,
    re.VERBOSE,
)
_QUERY_OR_BEARER = re.compile(
    r"""(?P<before> (?<=\S)[?&][\w.%-]+= | \b(?i:bearer)[ ]+(?!tokens?\b) )
    (?P<secret> [^\s&"')]+ )""",
    re.VERBOSE,
)

# Values.

_NO_SECRET = re.compile(
    r"| true|false|yes|no|none|null|nan | \d{1,3} | \d{0,3}\.\d+ | masked-[\da-f]+",
    re.VERBOSE | re.I,
)
_SIZE_OR_MARKER = re.compile(r"\d{1,5}|<[|/]?[a-z_]+\|?>")  # d_token=1024, image_token=<image>
_FIELD = re.compile(r"[a-z]{1,10}([_/.][a-z]{1,10})*")  # sort_key=val_loss
_WORD = re.compile(r"[A-Za-z0-9][A-Za-z0-9_+-]{7,}")
_ISSUED = re.compile(r"sk-(?!learn)|(hf|gh[opsu])_(?=[a-z]*[A-Z\d])[A-Za-z\d]{10}|AKIA|AIza")
_RANDOM = re.compile(
    r"""(?=[a-z]{21}) [a-z]* [b-df-hj-np-tv-xz]{5}     # many letters, and five consonants in a row
    | [A-Z]{17} | \d{21}
    | ^ (?=(.*?[a-f]){2}) [\da-f-]+ $                  # hexadecimal
    """,
    re.VERBOSE,
)
_LONG_RUN = re.compile(r"(?<![A-Za-z0-9])(?!0x)[A-Za-z0-9]{12,}")
_SYLLABLE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_SHORTEST_KEY = 24  # what is shorter was chosen by a person, as a password or as `L12H768A12E4`


def masked(text: str, name: str = "") -> str:
    """The text without its credentials. `name` is the key or the header that it stands under."""
    if names_secret(name):
        return _mask_under(name, text)
    if _JOINS_A_VALUE.search(text):
        text = _mask_named_values(text)
        text = _BEFORE_HOST.sub(lambda user: _mask(user[0], is_password=":" in user[0]), text)
        text = _QUERY_OR_BEARER.sub(lambda place: place["before"] + _mask(place["secret"]), text)
    return text if _names_id(name) else _WORD.sub(_mask_if_random, text)


def all_masked(texts: list[str], name: str) -> list[str]:
    """The same for a column, which may have a million ids with nothing to mask."""
    if _names_id(name) and not names_secret(name) and not _JOINS_A_VALUE.search("".join(texts)):
        return texts
    return [masked(text, name) for text in texts]


@lru_cache(maxsize=4096)
def names_secret(name: str) -> bool:
    words = _words(name)
    is_suspect = any(kind.search(words) for kind in (_PASSWORD_NAME, _TOKEN_NAME, _KEY_NAME))
    return is_suspect and not _HARMLESS_NAME.search(words)


@lru_cache(maxsize=4096)
def _names_id(name: str) -> bool:
    return bool(_ID_NAME.search(_words(name)))


@lru_cache(maxsize=4096)
def _words(name: str) -> str:
    return "_".join(name_words(name))


def _mask_under(name: str, value: str) -> str:
    """Under a secret's name. Nobody issues a token or a key that is a small number or a word."""
    if _PASSWORD_NAME.search(_words(name)):
        return _mask(value, is_password=True)
    is_field = not _TOKEN_NAME.search(_words(name)) and _FIELD.fullmatch(value)
    return value if is_field or _SIZE_OR_MARKER.fullmatch(value) else _mask(value)


def _mask(secret: str, is_password: bool = False) -> str:
    """A short password gets one of only 256 digests, so that a guess at it cannot be confirmed.

    It changes no score. Any other value may be a setting after all, and must differ from the rest.
    """
    if _NO_SECRET.fullmatch(secret):
        return secret
    digest = hashlib.sha256(secret.encode(errors="replace")).hexdigest()
    is_guessable = is_password and len(secret) < _SHORTEST_KEY
    return f"masked-{digest[: 2 if is_guessable else 8]}"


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
        mask = _mask_under(pair["name"], value[part])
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


def _mask_if_random(word: re.Match[str]) -> str:
    if not (_ISSUED.match(word[0]) or _is_random(word[0])):
        return word[0]
    is_id = _AFTER_ID_NAME.search(word.string, max(word.start() - 200, 0), word.start())
    return word[0] if is_id else _mask(word[0])


def _is_random(word: str) -> bool:
    if len(word) < _SHORTEST_KEY:
        return False
    return bool(_RANDOM.search(word)) or not all(map(_is_readable, _LONG_RUN.findall(word)))


def _is_readable(run: str) -> bool:
    """Random letters and digits change their kind far more often than `EfficientNetV2B0` does."""
    syllables = _SYLLABLE.findall(run)
    most = max(6, 2 + len(run) // 4)
    return len(syllables) <= most and sum(map(str.isdigit, syllables)) <= 2
