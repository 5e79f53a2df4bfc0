import ast
import re
from pathlib import Path
from string import Formatter
from typing import get_args

import pytest

import dossel
from dossel.detection.kinds import KINDS
from dossel.detection.results import Obscured
from dossel.geo.ground import Basis
from dossel.reports.describe import cause
from dossel.reports.words import phrases, say, translated

SOURCE = Path(dossel.__file__).parent


def test_each_translation_has_the_same_blanks():
    def blanks(text):
        return {name for _, name, _, _ in Formatter().parse(text) if name} - {"english", "kind"}

    assert all(blanks(en) - {"n"} == blanks(pt) - {"n"} for en, pt in phrases().values())


def test_every_phrase_that_a_page_names_is_in_the_table():
    files = [*SOURCE.glob("workbench/**/*.*"), *SOURCE.glob("reports/**/*.*")]
    text = "".join(f.read_text("utf-8") for f in files if f.suffix in (".py", ".js", ".html"))
    needed = {
        *re.findall(r'(?:\bsay\(|data-(?:say|tip|hint)=)"([\w.]*[a-z])"', text),
        *(f"{group}.{kind}" for group in ("reason", "kind") for kind in KINDS),
        *(f"hidden.{cause}" for cause in get_args(Obscured)),
        *(f"place.{basis}" for basis in get_args(Basis) if basis not in ("ground", "mosaic")),
    }
    assert needed - set(phrases()) == set()


def test_numbers_and_plurals_follow_the_language():
    assert say("page.frames", n=1) == ("1 frame", "1 imagem")
    assert say("page.frames", n=40_000) == ("40,000 frames", "40.000 imagens")


def causes():
    """The text of each `cause=`, and of each error that is raised to follow "Cannot read"."""
    for path in (*SOURCE.glob("imagery/*.py"), *SOURCE.glob("geo/*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            is_error = isinstance(node, ast.Call) and ast.unparse(node.func).endswith("Error")
            is_cause = isinstance(node, ast.keyword) and node.arg in ("cause", "unplaced")
            value = node.args[0] if is_error and node.args else node.value if is_cause else None
            parts = value.values if isinstance(value, ast.JoinedStr) else [value]
            text = "".join(
                str(part.value) if isinstance(part, ast.Constant) else "7" for part in parts if part
            )
            is_whole = len(text) > 24 and not text.endswith(" 7") and "Error" not in text
            if is_whole and (is_cause or (path.parent.name == "imagery" and text[0].islower())):
                yield text


def test_every_cause_of_a_failure_or_a_missing_position_is_translated():
    assert len(found := set(causes())) > 25
    assert {text for text in found if not translated(text)} == set()


@pytest.mark.parametrize(
    ("english", "portuguese"),
    [
        (
            "Cannot read C:/{a}.jpg: the file is empty.",
            "Não foi possível ler C:/{a}.jpg: o arquivo está vazio.",
        ),
        ("Cannot read a.jpg: Stale handle.", "Não foi possível ler a.jpg: Stale handle."),
        ("Something else.", "Causa sem tradução: Something else."),
    ],
)
def test_a_cause_keeps_its_details(english, portuguese):
    assert cause(english) == (english, portuguese)
