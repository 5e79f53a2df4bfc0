"""KML and KMZ for Google Earth and phone maps, with a thumbnail of each sighting."""

import io
from html import escape
from xml.etree.ElementTree import Element, SubElement, tostring
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from PIL import Image

from dossel.reports.export_entries import Entry
from dossel.reports.pages import data_uri
from dossel.reports.pictures import Plate
from dossel.sightings.records import Sighting
from dossel.store.run import Run

_THUMBNAIL = 320
_COLOURS = {"confirmed": "ff2020e0", "review": "ff3dc5ff"}  # KML writes alpha, blue, green, red


def kml_file(run: Run, listed: list[tuple[Entry, Sighting]], zipped: bool) -> bytes:
    """A KMZ holds its thumbnails as files. A KML has them inline, which fewer viewers show."""
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document, files = SubElement(root, "Document"), {}
    SubElement(document, "name").text = "Dossel sightings"
    for name, colour in _COLOURS.items():
        icon = SubElement(SubElement(document, "Style", id=name), "IconStyle")
        SubElement(icon, "color").text = colour
    folder = SubElement(document, "Folder")  # which GDAL takes for a layer, even when empty
    SubElement(folder, "name").text = "sightings"
    for entry, sighting in listed:
        source = None
        if jpeg := _thumbnail(run, sighting):
            source = f"files/{entry.rank}.jpg" if zipped else data_uri(jpeg, "image/jpeg")
            files[source] = jpeg
        folder.append(_placemark(entry, source))
    text: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    if not zipped:
        return text
    with ZipFile(archive := io.BytesIO(), "w") as kmz:
        for name, content in {"doc.kml": text, **files}.items():
            kmz.writestr(ZipInfo(name), content, ZIP_DEFLATED)
    return archive.getvalue()


def _placemark(entry: Entry, picture: str | None) -> Element:
    known, placemark = entry.known(), Element("Placemark")
    # Viewers show a description as HTML, so it is escaped once for that and again for XML.
    rows = "".join(f"<tr><td>{n}</td><td>{escape(value)}</td></tr>" for n, value in known.items())
    image = f'<img src="{picture}" alt=""/>' if picture else ""
    SubElement(placemark, "name").text = known.pop("name")
    SubElement(placemark, "description").text = f"{image}<table>{rows}</table>"
    SubElement(placemark, "styleUrl").text = f"#{entry.verdict or 'review'}"
    data = SubElement(placemark, "ExtendedData")
    for name, value in known.items():
        SubElement(SubElement(data, "Data", name=name), "value").text = value
    point = SubElement(SubElement(placemark, "Point"), "coordinates")
    point.text = f"{entry.longitude:.7f},{entry.latitude:.7f}"
    return placemark


def _thumbnail(run: Run, sighting: Sighting) -> bytes | None:
    """The best finding with some ground around it, or else the whole picture."""
    picture = run.picture(sighting)
    if picture is None:
        return None
    image = Image.open(io.BytesIO(picture.jpeg)).convert("RGB")
    if sighting.findings:
        left, top, right, bottom = picture.window
        plate = Plate(picture.jpeg, b"", left, top, right - left, bottom - top)
        x, y, side, _ = plate.close_up(sighting.findings[0])
        corners = x - left, y - top, x - left + side, y - top + side
        x0, y0, x1, y1 = (corner * image.width / plate.width for corner in corners)
        image = image.crop((x0, y0, max(x1, x0 + 1), max(y1, y0 + 1)))
    zoom = _THUMBNAIL / max(image.size)
    image = image.resize((round(image.width * zoom) or 1, round(image.height * zoom) or 1))
    image.save(jpeg := io.BytesIO(), "JPEG", quality=80)
    return jpeg.getvalue()
