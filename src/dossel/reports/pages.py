"""Fill a template into one self-contained HTML page."""

from base64 import b64encode
from functools import cache

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from dossel.geo.coordinates import dms
from dossel.reports import describe
from dossel.reports.words import Phrase, say, say_or_quote
from dossel.version import __version__


def render(template: str, /, **values: object) -> str:
    """Fill `templates/<template>`. Every value is escaped unless it is a `Markup`."""
    page = _environment().get_template(template).render(values)
    # A file name that is not valid Unicode must not cost the user the whole page.
    return page.encode(errors="replace").decode()


def data_uri(content: bytes, media_type: str = "image/jpeg") -> str:
    """An address that carries `content` inside the page."""
    return f"data:{media_type};base64,{b64encode(content).decode()}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader("dossel.reports"), PackageLoader("dossel.published")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(version=__version__, describe=describe, dms=dms)
    environment.globals.update(say=say, say_or_quote=say_or_quote)
    environment.filters.update(data_uri=data_uri, clipped=_clipped)
    return environment


def _clipped(text: str | Phrase) -> str | Phrase:
    """No name, however long, may swell the page."""
    if isinstance(text, Phrase):
        return Phrase(*(str(_clipped(one)) for one in text))
    return text if len(text) < 600 else f"{text[:300]}…{text[-200:]}"
