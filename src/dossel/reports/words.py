"""The one table of translations, words.toml, for the reports and the workbench."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from string import Formatter
from typing import Any, NamedTuple

from markupsafe import Markup

_SPANS = Markup('<span lang="en">{}</span><span lang="pt-BR">{}</span>')
_SEPARATORS = str.maketrans("", ""), str.maketrans(",.", ".,")


class Phrase(NamedTuple):
    """A page is given both texts, and shows one."""

    en: str
    pt: str

    def __html__(self) -> Markup:
        return Markup.escape(self.en) if self.en == self.pt else _SPANS.format(*self)


def say(key: str, /, **values: object) -> Phrase:
    """The phrase `key`, with `values` filled in. They may be phrases themselves."""
    return Phrase(*(_Local(at).format(text, **values) for at, text in enumerate(phrases()[key])))


def say_or_quote(group: str, name: str) -> Phrase:
    """Translate a name that Dossel knows, such as a built-in class. Others stay as typed."""
    key = f"{group}.{name}"
    return say(key) if key in phrases() else Phrase(name, name)


def joined(separator: str, parts: Iterable[Phrase | None]) -> Phrase:
    texts = [part for part in parts if part]
    return Phrase(separator.join(en for en, _ in texts), separator.join(pt for _, pt in texts))


def translated(english: str) -> Phrase | None:
    """A cause or a refusal, which is raised and stored in English, if the table has it."""
    bare = english.rstrip(".")
    for pattern, portuguese in _patterns():
        if found := pattern.fullmatch(bare):
            values = found.groupdict()
            if "cause" in values:
                values["cause"] = (translated(values["cause"]) or Phrase("", values["cause"])).pt
            text = portuguese.format(**values) + english[len(bare) :]
            return Phrase(english, text[0].upper() + text[1:] if english[0].isupper() else text)
    return None


def reason_key(kind: str) -> str:
    return f"reason.{kind}" if f"reason.{kind}" in phrases() else "reason.watched"


@cache
def phrases() -> dict[str, list[str]]:
    return tomllib.loads(files("dossel.reports").joinpath("words.toml").read_text("utf-8"))


@cache
def _patterns() -> list[tuple[re.Pattern[str], str]]:
    return [
        (re.compile(re.sub(r"\\{(\w+)\\}", r"(?P<\1>.+?)", re.escape(en)), re.S | re.I), pt)
        for key, (en, pt) in phrases().items()
        if key.startswith("cause.")
    ]


class _Local(Formatter):
    """Writes numbers as the language does, and reads `{n:frame|frames}` as singular and plural."""

    def __init__(self, language: int) -> None:
        self._language = language

    def format_field(self, value: Any, format_spec: str) -> str:
        if "|" in format_spec:
            return format_spec.split("|")[0 if value == 1 else 1]
        if isinstance(value, Phrase):
            return value[self._language]
        if isinstance(value, str):
            return value
        return f"{value:,{format_spec}}".translate(_SEPARATORS[self._language])
