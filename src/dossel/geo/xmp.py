"""The flight values in an XMP packet."""

from functools import lru_cache

MAX_XMP_BYTES = 1_000_000

# By a part of the namespace, since editors rename the prefixes and makers move the hosts.
_PREFIXES = {
    "/drone-dji/": "dji",
    "/drone-parrot/": "parrot",
    "/drone-skydio/": "skydio",
    "/sensefly/1.0": "sensefly",
    "/camera/1.0": "camera",  # Pix4D's, and senseFly's forerunner of it
    "autel": "dji",
    "adobe.com/exif/": "exif",
    "adobe.com/camera-raw-settings/": "editor",
}


def read_xmp(packet: bytes) -> dict[str, str]:
    """Values such as "dji:GimbalYawDegree", whether written as attributes or as elements.

    A structure's field is "skydio:CameraOrientationNED/Yaw". A packet that is damaged, declares
    entities or is past the limit holds none.
    """
    if not packet or len(packet) > MAX_XMP_BYTES:
        return {}
    from defusedxml.ElementTree import ParseError, fromstring

    try:
        root = fromstring(packet[packet.find(b"<") : packet.rfind(b">") + 1])
    except ParseError, ValueError, LookupError:
        return {}
    values, pending = {}, [("", root)]
    while pending:
        outer, element = pending.pop()
        if key := _key(element.tag, outer):
            values[key] = (element.text or "").strip()
        outer = outer or key
        for name, text in element.attrib.items():
            if key := _key(name, outer):
                values[key] = text.strip()
        pending += ((outer, child) for child in element)
    return values


@lru_cache(maxsize=1024)
def _key(name: str, outer: str) -> str:
    namespace, _, local = name.partition("}")
    prefix = next((short for part, short in _PREFIXES.items() if part in namespace.lower()), "")
    return prefix and (f"{outer}/{local}" if outer else f"{prefix}:{local}")
