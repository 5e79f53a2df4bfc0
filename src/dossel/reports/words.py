"""The survey report's text, written into the page in both languages. CSS shows one of them."""

import tomllib
from functools import cache
from importlib.resources import files
from string import Formatter
from typing import Any

from markupsafe import Markup

LANGUAGES = ("en", "pt-BR")
_SEPARATORS = {"en": str.maketrans("", ""), "pt-BR": str.maketrans(",.", ".,")}


def say(key: str, /, **values: object) -> Markup:
    """The phrase `key` of templates/words.toml with `values` filled in, once for each language."""
    return Markup().join(
        Markup('<span lang="{}">{}</span>').format(
            language, _Local(language).format(text, **values)
        )
        for language, text in zip(LANGUAGES, phrases()[key], strict=True)
    )


def say_or_quote(group: str, name: str) -> Markup:
    """Translate a name that Dossel knows, such as a built-in class. Others stay as typed."""
    key = f"{group}.{name}"
    return say(key) if key in phrases() else Markup.escape(name)


def reason_key(kind: str) -> str:
    return f"reason.{kind}" if f"reason.{kind}" in phrases() else "reason.watched"


@cache
def phrases() -> dict[str, list[str]]:
    text = files("dossel.reports").joinpath("templates", "words.toml").read_text("utf-8")
    groups = tomllib.loads(text)
    return {f"{group}.{name}": texts for group in groups for name, texts in groups[group].items()}


class _Local(Formatter):
    """Writes numbers as the language does, and reads `{n:frame|frames}` as singular and plural."""

    def __init__(self, language: str) -> None:
        self._separators = _SEPARATORS[language]

    def format_field(self, value: Any, format_spec: str) -> str:
        if "|" in format_spec:
            return format_spec.split("|")[0 if value == 1 else 1]
        if isinstance(value, str):
            return value
        return f"{value:,{format_spec}}".translate(self._separators)
