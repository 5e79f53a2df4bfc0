"""KML and KMZ for Google Earth and phone maps, with a thumbnail of each sighting."""

import io
from html import escape
from xml.etree.ElementTree import Element, SubElement, tostring
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import shapely

from dossel.geo.antimeridian import cut_at_antimeridian
from dossel.reports.export_entries import Entry
from dossel.reports.pages import data_uri
from dossel.reports.pictures import thumbnail
from dossel.sightings.records import Sighting
from dossel.store.run import Run

_COLOURS = {"confirmed": "ff2020e0", "review": "ff3dc5ff"}  # KML writes alpha, blue, green, red


def kml_file(run: Run, listed: list[tuple[Entry, Sighting]], zipped: bool) -> bytes:
    """A KMZ holds its thumbnails as files. A KML has them inline, which fewer viewers show."""
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document, files = SubElement(root, "Document"), {}
    SubElement(document, "name").text = "Dossel sightings"
    for name, colour in _COLOURS.items():
        style = SubElement(document, "Style", id=name)
        SubElement(SubElement(style, "IconStyle"), "color").text = colour
        SubElement(line := SubElement(style, "LineStyle"), "color").text = colour
        SubElement(line, "width").text = "3"
    folder = SubElement(document, "Folder")  # which GDAL takes for a layer, even when empty
    SubElement(folder, "name").text = "sightings"
    for entry, sighting in listed:
        source = None
        if picture := run.picture(sighting):
            jpeg = thumbnail(picture, sighting)
            source = f"files/{entry.rank}.jpg" if zipped else data_uri(jpeg, "image/jpeg")
            files[source] = jpeg
        folder.append(_placemark(entry, source))
    if len(roads := _roads(listed)) > 1:
        document.append(roads)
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


def _roads(listed: list[tuple[Entry, Sighting]]) -> Element:
    """Their centre lines, apart from the points, so that each folder holds one type of shape."""
    folder = Element("Folder")
    SubElement(folder, "name").text = "roads"
    for entry, line in ((entry, sighting.line) for entry, sighting in listed if sighting.line):
        placemark = SubElement(folder, "Placemark")
        SubElement(placemark, "name").text = entry.known()["name"]
        SubElement(placemark, "styleUrl").text = f"#{entry.verdict or 'review'}"
        lines = SubElement(placemark, "MultiGeometry")
        for part in shapely.get_parts(cut_at_antimeridian(line)):
            points = " ".join(f"{x:.7f},{y:.7f}" for x, y in part.coords)
            SubElement(SubElement(lines, "LineString"), "coordinates").text = points
    return folder
