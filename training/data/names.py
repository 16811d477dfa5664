"""What a folder's name says: which class it is, or which part of a data set."""

import re
from collections.abc import Sequence

TRAINING = "train"
TEST_PARTS = ("test", "publictest", "validation", "privatetest")  # `evaluate` takes the first that a data set has

_SPELLINGS = {
    "neutral": ("neutrality",),
    "happy": ("happiness",),
    "sad": ("sadness",),
    "fear": ("fearful",),
    "surprise": ("surprised",),
    "disgust": ("disgusted",),
    "anger": ("angry",),
    "contempt": ("contemptuous",),
}
_EXPRESSIONS = {spelling: name for name, others in _SPELLINGS.items() for spelling in (name, *others)}
_NUMBERED = re.compile(r"[(\[]?\d+[)\]]?[\W_]*(?P<after>[^\W\d_].*)|(?P<before>.*[^\W\d_])[\W_]*\d+[)\]]?")

_PARTS = {
    TRAINING: "train|training",
    "publictest": "public[ _-]?test",
    "privatetest": "private[ _-]?test",
    "test": "test|testing",
    "validation": "validation|validate|valid|val|dev|eval|evaluation|hold[ _-]?out|held[ _-]?out",
}
_PART_NAMES = {
    part: re.compile(rf"(.*[ _.-]|\d+)?({words})[ _.-]?(set|data|dataset|images|dir|split|\d+)?")
    for part, words in _PARTS.items()
}
_POOL = re.compile(r"(fold|split|part|batch|set|session|shard|chunk)[ _.-]?\d+")


def plain_name(name: str) -> str:
    """Without case and number, and an expression in its usual spelling: `0 Angry` gives `anger`."""
    bare = _without_number(name).lower()
    return _EXPRESSIONS.get(bare, bare)


def is_expression(name: str) -> bool:
    return plain_name(name) in _SPELLINGS


def matching_class(name: str, classes: Sequence[str]) -> int | None:
    """Which of a model's classes `name` means. The closest spelling wins, and `2 dots` is never `1 dots`."""
    for spelled in (str, str.lower, lambda word: _EXPRESSIONS.get(word.lower(), word.lower())):
        if spelled(name) in (known := list(map(spelled, classes))):
            return known.index(spelled(name))
    found = [number for number, other in enumerate(classes) if plain_name(other) == plain_name(name)]
    if len(found) != 1:
        return None
    both_numbered = all(_without_number(word) != word for word in (name, classes[found[0]]))
    return None if both_numbered and not is_expression(name) else found[0]


def part_of(name: str) -> str | None:
    """The part that a folder such as `Training`, `seg_test` or `val2017` is named after."""
    return next((part for part, pattern in _PART_NAMES.items() if pattern.fullmatch(name.lower())), None)


def is_pool(name: str) -> bool:
    """Whether it is one of several like portions of a data set, such as `fold1`."""
    return bool(_POOL.fullmatch(name.lower()))


def _without_number(name: str) -> str:
    match = _NUMBERED.fullmatch(name)
    return match["after"] or match["before"] if match else name
