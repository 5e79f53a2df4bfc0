"""The one vocabulary of kinds, for findings, verdicts, waypoints and pages."""

from dossel.classes import class_key

KINDS = ("road", "building", "boat", "clearing", "mining", "unfamiliar")
"""Any other kind is a watched class of the user's, or a reviewer's own word."""
_FORMERLY = {"track": "road", "roof": "building"}
_REASONS = {
    "road": "A long, narrow strip, like a road or track.",
    "building": "A compact, sharp-edged object, like a roof.",
    "boat": "An object on the water, like a boat.",
    "clearing": "Open ground that looks felled, burnt, farmed or grazed.",
    "mining": "Ground that looks mined.",
    "unfamiliar": "Ground unlike anything that the model was trained on.",
}


def kind_of(name: str) -> str:
    """A class or a typed word as a kind: "Road" and "track" are `road`, and "Sand" stays."""
    key = _FORMERLY.get(class_key(name), class_key(name))
    return key if key in KINDS else name


def reason_for(kind: str) -> str:
    return _REASONS.get(kind, f"A patch of the watched class {kind}.")
