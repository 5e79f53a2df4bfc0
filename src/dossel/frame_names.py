"""Match the file names in logs, verdict files and labels to a flight's frames."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import unquote

FILE_HEADINGS = (
    *("path", "source file", "file path", "file name", "file", "image name", "image", "photo"),
    *("frame", "caminho", "nome do arquivo", "arquivo", "imagem", "foto", "name"),
    *("nome", "label"),
)
_EXTENSION = re.compile(r"\.(?!\d+$)\w+$")
# Label Studio puts a code before an upload's name, and Roboflow after it.
_UPLOADED = re.compile(
    r"(?:(?!(?:19|20)\d{6})[0-9a-f]{8}(?:-|__))+(?P<name>.+)"  # but a date is no code
    r"|(?P<stem>.+)_(?P<suffix>\w{3,4})\.rf\.[0-9a-z]{20,}.*"
)


class FrameNames:
    """Looks names up whatever their slashes, letter case, leading folders or lack of extension."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = dict.fromkeys(names)
        self._whole: dict[str, list[str]] = defaultdict(list)
        self._endings: dict[str, list[str]] = defaultdict(list)
        for name in self._exact:
            endings = _endings(name)
            self._whole[endings[0]].append(name)
            for ending in {*endings, *(_EXTENSION.sub("", ending) for ending in endings)}:
                self._endings[ending].append(name)

    def find(self, typed: str) -> list[str]:
        """The frames that `typed` could mean. Only a list of one is a match."""
        if (slashed := typed.replace("\\", "/")) in self._exact:
            return [slashed]
        endings = _endings(typed)
        found = self._whole.get(endings[0]) or self._endings.get(endings[0])
        return found or next((self._whole[end] for end in endings if end in self._whole), [])

    def closest(self, typed: str) -> tuple[int, list[str]]:
        """How many parts of its end `typed` shares with the likest frames, and those frames."""
        for ending in _endings(typed):
            if found := self._endings.get(ending):
                return ending.count("/") + 1, found
        return 0, []


def folded(name: str) -> str:
    """What the spellings of one path share, on any system."""
    text = unicodedata.normalize("NFC", name[-1024:]).casefold().replace("\\", "/")
    return "/".join(part for part in text.split("/") if part not in ("", "."))


def name_before_upload(name: str) -> str:
    """What a file was called before a labelling tool took it in."""
    folder, slash, own = unquote(name).rpartition("?d=")[2].rpartition("/")
    if match := _UPLOADED.fullmatch(own):
        own = match["name"] or f"{match['stem']}.{match['suffix']}"
    return folder + slash + own


def upload_spelling(name: str) -> str:
    """A path as Label Studio would spell its last part: `DJI (2).jpg` is `DJI_2.jpg`."""
    folder, slash, own = unicodedata.normalize("NFC", name).rpartition("/")
    return folder + slash + re.sub(r"[^-\w.]", "", own.replace(" ", "_"))


def _endings(name: str) -> list[str]:
    """a/b/c, b/c and c."""
    parts = folded(name).split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
