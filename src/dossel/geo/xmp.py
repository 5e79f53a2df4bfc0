"""The flight values in an XMP packet."""

MAX_XMP_BYTES = 1_000_000

# By namespace, since editors rename the prefixes.
_PREFIXES = {
    "www.dji.com/drone-dji/1.0": "dji",
    "www.uav.com/drone-dji/1.0": "dji",
    "ns.sensefly.com/sensefly/1.0": "sensefly",
    "pix4d.com/camera/1.0": "camera",
}


def read_xmp(packet: bytes) -> dict[str, str]:
    """Values such as "dji:GimbalYawDegree", whether written as attributes or as elements.

    A packet that is damaged, declares entities or is past the limit holds none.
    """
    if not packet or len(packet) > MAX_XMP_BYTES:
        return {}
    from defusedxml.ElementTree import ParseError, fromstring

    try:
        root = fromstring(packet[packet.find(b"<") : packet.rfind(b">") + 1])
    except ParseError, ValueError, LookupError:
        return {}
    values = {}
    for element in root.iter():
        for name, text in (*element.attrib.items(), (element.tag, element.text or "")):
            namespace, _, local = name.partition("://")[2].partition("}")
            if prefix := _PREFIXES.get(namespace.rstrip("/").lower()):
                values[f"{prefix}:{local}"] = text.strip()
    return values
