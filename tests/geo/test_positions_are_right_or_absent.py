from pathlib import Path

import pytest
from PIL.ExifTags import Base
from pyproj import CRS
from scipy.spatial.transform import Rotation

from dossel.errors import InputError
from dossel.geo.coordinates import distance_m, offset_m
from dossel.geo.ground import Ground
from dossel.geo.positions import Positions
from dossel.geo.srt import parse_srt
from tests.tagged import UTM_20S, tagged_photo

CASES = Path(__file__).with_name("cases")
RIGHT = -5.8214, -61.9372
TAKEN = {Base.DateTimeOriginal: "2024:07:18 10:42:00", Base.FocalLengthIn35mmFilm: 24}


def cameras(paths, log=None, **options):
    frames = [(path.name, path, 0.0 if path.suffix == ".MP4" else None) for path in paths]
    positions = Positions.read(frames, log, **options)
    return [positions.camera(*frame) for frame in frames]


@pytest.fixture
def logged(tmp_path):
    """The camera of one photo, which has no position unless `tags` give one, under this log."""

    def read(log, tags=None, **options):
        photo = tagged_photo(
            tmp_path / "IMG_0001.JPG",
            **({"at": None, "xmp": {}} if tags is None else tags),
            exif=TAKEN,
        )
        if isinstance(log, str):
            (tmp_path / "log.txt").write_text(log, "utf-8")
        return cameras([photo], tmp_path / "log.txt" if isinstance(log, str) else log, **options)[0]

    return read


@pytest.mark.parametrize(
    ("log", "options"),
    [
        ("hemisphere-columns.csv", {}),
        ("exiftool-deg.csv", {}),
        ("location.txt", {}),
        ("airdata.csv", {"clock_offset": "-4:00"}),
        ("Timestamp.MRK", {}),
        ("rover_events.pos", {}),
        ("geo.txt", {}),
        ("fotos.csv", {"crs": "EPSG:31980"}),
    ],
)
def test_the_logs_of_common_software_give_the_position(logged, log, options):
    camera = logged(CASES / log, **options)
    assert distance_m(camera.position, RIGHT) < 0.5
    assert camera.height == (pytest.approx(121.92) if log == "airdata.csv" else None)
    assert camera.pitch == (pytest.approx(-87.9) if log == "location.txt" else None)


@pytest.mark.parametrize(
    ("name", "pitch", "resolution"),
    [
        ("status-void.JPG", -90, 0.505),
        ("zero-gimbal.JPG", None, 0.505),
        ("autel-xl715.JPG", -90, None),
        ("subtitled.MP4", None, None),
    ],
)
def test_odd_tags_and_a_subtitle_track_give_the_position(name, pitch, resolution):
    (camera,) = cameras([CASES / name])
    assert distance_m(camera.position, RIGHT) < 0.5
    assert (camera.pitch, camera.resolution) == pytest.approx((pitch, resolution), abs=1e-3)


@pytest.mark.parametrize(
    "log",
    [
        "file,lat,N/S,lon,E/W\n{},5.8214,S,61.9372,W",
        "file,lat,N/S,lon,E/W\n{},5.8214E+00,S,-61.9372,",
        "Foto;Lat;;Lon;\n{};5,8214;Sul;61,9372;Oeste",
        "file,GPSLatitude,GPSLatitudeRef,GPSLongitude,GPSLongitudeRef\n"
        "{},5 49 17.04 S,South,-61.9372,West",
        "file,Latitude (S),Longitude W\n{},5.8214,61.9372",
        'SourceFile,Composite:GPSPosition\n{},"5 deg 49\' 17.04"" S, 61 deg 56\' 13.92"" W"',
        "file,lat [rad],lon [rad]\n{},-0.10160260,-1.08100807",
        "file,lat_e7,lon_e7\n{},-58214000,-619372000",
        "name,Latitude (decimal degrees),Longitude (decimal degrees)\n{},-5.8214,-61.9372",
        '# CoordinateSystem: GEOGCS["WGS 84",DATUM["World Geodetic System 1984",SPHEROID["WGS 84",'
        '6378137,298.257223563]],PRIMEM["Greenwich",0],UNIT["degree",0.0174532925199433]]\n'
        "#Label,X/Longitude,Y/Latitude,Z/Altitude,Yaw,Pitch,Roll\n{},-61.9372,-5.8214,400,,,\n"
        "#Total error,,,,,,",
        "# CoordinateSystem: EPSG:31980\n#Label,X/Easting,Y/Northing\n{},617663.8,9356427.5",
        "EPSG:32720\nfile,x (km),y (km)\n{},617.6638,9356.4275",
        "+proj=utm +zone=20 +south +datum=WGS84\n{} 617663.8 9356427.5",
        "+proj=tmerc +lat_0=-5.8214 +lon_0=-61.9372\n{} 0.1 0.1",
        "wgs84 utm 20 s\n{}\t617663,8\t9356427,5",
    ],
)
def test_headings_say_what_the_numbers_mean(logged, log):
    assert distance_m(logged(log.format("IMG_0001.JPG")).position, RIGHT) < 0.5


@pytest.mark.parametrize(
    "log",
    [
        "imageName X Y Z\n{} 617663.8 9356427.5 400",
        "# Cameras (1)\n# PhotoID, X, Y, Z\n{}\t617663.8\t9356427.5\t400",
        "file,x,y\n{},617663.8,9356427.5\nTotal,1235336.9,18712864.7",
        'file,E,N\n{},"617,663.80","9,356,427.50"',
        "Foto;UTM E;UTM N;Fuso\n{};617.664;9.356.428;20M",
        "#name latitude/Y longitude/X\n{} 9356427.5 617663.8",
        "file,lat,lon\n{},-5.8214,-61.9372",
    ],
)
@pytest.mark.parametrize("crs", ["EPSG:31980", "UTM 20S", "SIRGAS 2000 / UTM zone 20S"])
def test_crs_places_projected_coordinates(logged, log, crs):
    assert distance_m(logged(log.format("IMG_0001.JPG"), crs=crs).position, RIGHT) < 1


@pytest.mark.parametrize(
    ("log", "crs", "cause"),
    [
        (CASES / "fotos.csv", None, "--crs, such as EPSG:31980"),
        (CASES / "headerless.txt", None, "order of its columns cannot be known. Add a first line"),
        (CASES / "fotos.csv", "EPSG:99999999", "is not known"),
        (CASES / "fotos.csv", "EPSG:32620", "would be at 84.*outside the area of WGS 84 / UTM"),
        (CASES / "fotos.csv", "EPSG:4326", "is not a latitude and longitude in degrees"),
        (CASES / "geo.txt", "EPSG:31981", "says WGS84 UTM 20M, but --crs says EPSG:31981"),
        ("WGS84 UTM 20N\n{} -61.9372 -5.8214", None, "looks like degrees"),
        ("+proj=utm +zone=20\n{} -61.9372 -5.8214", None, "looks like degrees"),
        ("WGS84 UTM 20S\n{} 9356427.5 617663.8", None, "outside the area|not a place"),
        ("file,x,y,zone\n{},617663.8,9356427.5,21", "EPSG:31980", "in zone 21"),
        ("file,lat,lon\n{},-0.1016026,-1.0810081", None, "For radians"),
        ("file,lat,lon\n{},-61.9372,-5.8214", None, "wrong way round"),
        ("file,lat (SAD69),lon (SAD69)\n{},-5.8214,-61.9372", None, "'sad69', which is not known"),
        ("file,lat,ns,lon\n{},5.8214,S,61.9372", None, "no sign, and no hemisphere"),
        ("file,lat,lon\n", None, "holds no rows"),
        ("file,lat,ns,lon,ew\n{},-5.8214,N,61.9372,W", None, "'-5.8214 N' is not a latitude"),
        (
            "file,lat,lon,yaw,pitch\n{},-5.8214,-61.9372,10,-20",
            None,
            "could count from the horizon",
        ),
    ],
)
def test_what_would_be_a_guess_is_refused(logged, log, crs, cause):
    with pytest.raises(InputError, match=cause):
        logged(log.format("IMG_0001.JPG") if isinstance(log, str) else log, crs=crs)


def test_a_log_that_contradicts_the_tags_stops_and_names_both_unless_it_is_trusted(logged):
    log = "file,lat,lon\nIMG_0001.JPG,5.8214,-61.9372"
    with pytest.raises(InputError, match=r"at 5.82140, -61.93720, but its own tags say -5.82140"):
        logged(log, {"at": RIGHT})
    assert logged(f"# overrides tags\n{log}", {"at": RIGHT}).position == (5.8214, -61.9372)
    near = logged("file,lat,lon\nIMG_0001.JPG,-5.8219,-61.9372", {"at": RIGHT})
    assert near.accuracy_m == pytest.approx(55.3, abs=0.1)
    surveyed = "file,lat,lon,accuracy\nIMG_0001.JPG,{},-61.9372,0.1"
    assert logged(surveyed.format(-5.8215), {"at": RIGHT}).accuracy_m == 0.1
    assert logged(surveyed.format(-5.8219), {"at": RIGHT}).accuracy_m == near.accuracy_m
    with pytest.raises(InputError, match="height of 402 m, but its own tags say 100 m"):
        logged("file,lat,lon,height\nIMG_0001.JPG,-5.8214,-61.9372,401.7", {"at": RIGHT})


@pytest.mark.parametrize("angles", ["110,0,0", "110,2.1,1.2", "0,0,0", "110,-20,0"])
def test_an_aircrafts_angles_do_not_spoil_the_gimbals_tags(logged, angles):
    camera = logged(
        f"file,lat,lon,yaw,pitch,roll\nIMG_0001,-5.8214,-61.9372,{angles}", {"at": RIGHT}
    )
    assert (camera.yaw, camera.pitch, camera.oblique) == (0, -90, False)


@pytest.mark.parametrize("angles", [(0, 0, 90), (10, -20, 140), (-35, 5, -60)])
def test_omega_phi_and_kappa_aim_the_camera(logged, angles):
    row = "IMG_0001.JPG,-5.8214,-61.9372,100,{},{},{}".format(*angles)
    camera = logged(f"file,lat,lon,AGL,omega,phi,kappa\n{row}")
    east, north, up = Rotation.from_euler("XYZ", angles, degrees=True).apply(
        [10, 20, -camera.focal]
    )
    place = Ground.of_photo(camera, (48, 64)).locate(42, 4)
    assert offset_m(RIGHT, place.position) == pytest.approx(
        (-100 * east / up, -100 * north / up), abs=0.01
    )


@pytest.mark.parametrize(
    ("log", "height", "pitch"),
    [
        (
            "latitude,longitude,altitude(feet),time(millisecond),datetime(utc),datetime(local),"
            "pitch(deg),yaw(deg),gimbalPitchRaw\n{at},250,0,2024-07-18 14:42:00.000,"
            "2024-07-18 10:42:00.000,-12,110,-900",
            76.2,
            -90,
        ),
        (
            "datetime(utc),latitude,longitude,height_above_takeoff(meters),"
            " compass_heading(degrees), pitch(degrees),"
            "gimbal_heading(degrees),gimbal_pitch(degrees)\n"
            "2024-07-18 14:42:00,{at},70,111,-14,110,-60",
            70,
            -60,
        ),
        ("timestamp,lat,lon,heading,pitch\n1721313720000,{at},110,-14", None, None),
        ("date,time,lat,lon,rumo\n18/07/2024,14:42:00,{at},110", None, None),
    ],
    ids=["Litchi", "AirData", "Unix time", "two columns"],
)
def test_a_table_with_no_names_is_a_track(logged, log, height, pitch):
    camera = logged(log.format(at="-5.8214,-61.9372"), clock_offset="-4:00")
    assert (*camera.position, camera.yaw, camera.height, camera.pitch) == pytest.approx(
        (*RIGHT, 110, height, pitch)
    )


def flight(folder, places, step=2):
    return [
        tagged_photo(
            folder / f"DJI_20240718_{n + 1:04}_V.JPG",
            at=at,
            exif={Base.DateTimeOriginal: "2024:07:18 {:02}:{:02}:00".format(*divmod(n * step, 60))},
        )
        for n, at in enumerate(places)
    ]


@pytest.mark.parametrize("wrong", [0, 2, 4])
def test_a_photo_far_from_its_flight_loses_its_position_and_says_why(tmp_path, wrong, caplog):
    places = [(5.8 if n == wrong else -5.8, -61.9 + n / 1000) for n in range(5)]
    found = cameras(flight(tmp_path, places))
    assert [n for n, camera in enumerate(found) if not camera.position] == [wrong]
    assert "than an aircraft can fly" in found[wrong].cause
    assert "say 5.80000" in caplog.text
    assert "say -5.80000" in caplog.text
    assert all(camera.position for camera in cameras(flight(tmp_path, places, step=180)))


def test_a_row_far_from_the_rest_of_its_log_stops(tmp_path):
    photos = flight(tmp_path, [None] * 4)
    rows = [f"{path.name},{-6.8 if n == 1 else -5.8},-61.90{n}" for n, path in enumerate(photos)]
    (tmp_path / "log.csv").write_text("\n".join(["file,lat,lon", *rows]))
    with pytest.raises(InputError, match=r"line 3: .* at -6.80000.* around it are at -5.80000"):
        cameras(photos, tmp_path / "log.csv")


def test_rtk_events_find_their_photos_by_number_or_by_time_when_one_is_missing(tmp_path):
    photos = flight(tmp_path, [None] * 3)[1:]
    marks = (f"{n + 1}\t1.5\t[2323]\t-3,N\t-5.8{n},Lat\t-61.9,Lon\t362.5,Ellh\n" for n in range(3))
    (tmp_path / "a.MRK").write_text("".join(marks))
    events = (f"2024/07/18 00:0{2 * n}:18.000 -5.8{n} -61.9 362.5 1 14\n" for n in range(3))
    (tmp_path / "a.pos").write_text("%  GPST latitude(deg) longitude(deg)\n" + "".join(events))
    for found in (
        cameras(photos, tmp_path / "a.MRK"),
        cameras(photos, tmp_path / "a.pos", clock_offset=0),
    ):
        assert [camera.latitude for camera in found] == pytest.approx([-5.81, -5.82])


def test_tagged_photos_expose_a_wrong_clock_offset(tmp_path):
    photos = flight(tmp_path, [(-5.8, -61.9), None], step=1)
    rows = (f"2024-07-18 00:0{n}:00,{-5.8 - n / 50},-61.9\n" for n in range(5))
    (tmp_path / "a.csv").write_text("datetime(utc),lat,lon\n" + "".join(rows))
    assert cameras(photos, tmp_path / "a.csv", clock_offset=0)[1].latitude == pytest.approx(-5.82)
    with pytest.raises(InputError, match=r"its own tags say -5.80000.*Check --clock-offset"):
        cameras(photos, tmp_path / "a.csv", clock_offset="-0:02")


def test_a_broken_file_keeps_its_logged_position_and_stored_cameras_stand_for_the_log(tmp_path):
    (broken := tmp_path / "IMG_0001.JPG").write_bytes(b"\xff\xd8")
    stored = Positions.read([(broken.name, broken, None)], CASES / "location.txt").logged
    ground = Ground.of_photo(cameras([broken], stored)[0], (0, 0))
    assert (ground.position, ground.footprint) == (RIGHT, None)


@pytest.mark.parametrize(
    ("transform", "crs", "cause"),
    [
        ((1e-5, 0, -61.9, 0, -1e-5, -5.8), "EPSG:32620", "looks like degrees"),
        (UTM_20S, "EPSG:32620", "outside the area"),
        (UTM_20S, "EPSG:4326", "does not put it on the Earth"),
    ],
)
def test_a_mosaic_that_its_crs_cannot_hold_has_no_position(transform, crs, cause):
    ground = Ground.of_mosaic(transform, crs, (100, 100))
    assert (ground.position, ground.resolution) == (None, None)
    assert cause in ground.cause


def test_a_southern_scene_in_a_northern_zone_is_placed():
    ground = Ground.of_mosaic((30, 0, 617663.8, 0, -30, 9356427.5 - 1e7), "EPSG:32620", (9, 9))
    assert distance_m(ground.locate(0, 0).position, RIGHT) < 0.5


UTM = "617663.8,9356427.5"
SIRGAS = CRS(31980).to_wkt("WKT1_GDAL")


@pytest.mark.parametrize(
    ("head", "row", "crs"),
    [
        ("file,lat,lon,lat_h,lon_h", "5.8214,61.9372,S,W", None),
        ("file,a,lat,b,lon", "S,5.8214,W,61.9372", None),
        ("file,lat,lon,hemisphere", "5.8214,61.9372,SW", None),
        ("file,lat,lon,Hemisfério", "5.8214,-61.9372,Sul", None),
        ("file,lat,lon,região,setor", "-5.8214,-61.9372,Norte,Leste", None),
        ("file,Latitude (deg S),Longitude (deg W)", "5.8214,61.9372", None),
        ("file,lat (degrees_north),lon (degrees_east)", "-5.8214,-61.9372", None),
        ("file,lat_deg,lat_min,lat_sec,lon_deg,lon_min,lon_sec", "-5,49,17.04,-61,56,13.92", None),
        ("file,lat,ns,lon,ew", "0549.284,S,06156.232,W", None),
        ("file,lat,lon", "5°49\u00b417.04\u00b4\u00b4 Sul,\u201361.9372 Oeste", None),
        ("file,latitudeE7,longitudeE7", "-58214000,-619372000", None),
        ("SourceFile,GPSPosition", "-5.8214 -61.9372", None),
        ("file,lat,lon,datum", "-5.821025,-61.93668,SAD 69", None),
        ("file,x,y,EPSG", f"{UTM},31980", None),
        ("#imagename,coordinate1,coordinate2,z", "-5.8214,-61.9372,400", None),
        ("#imagename,coordinate1,coordinate2,z", f"{UTM},400", "EPSG:31980"),
        (f"# CoordinateSystem: {SIRGAS}\n#Label,X/Easting,Y/Northing", UTM, None),
        (
            f"# CoordinateSystem: {SIRGAS}\n#Label,X/Easting,Y/Northing,X_est,Y_est",
            f",,{UTM}",
            None,
        ),
        *(("file,x,y", UTM, crs) for crs in ("epsg 31980", "20S", "sirgas2000 utm fuso 20 sul")),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_other_spellings_of_a_position_give_that_position(logged, head, row, crs):
    assert distance_m(logged(f"{head}\nIMG_0001.JPG,{row}", crs=crs).position, RIGHT) < 1


@pytest.mark.parametrize("system", ["EPSG:32720+5773", "SIRGAS 2000 / UTM zone 20S"])
def test_a_geo_txt_may_name_its_system_in_other_ways(logged, system):
    assert distance_m(logged(f"{system}\nIMG_0001.JPG 617663.8 9356427.5").position, RIGHT) < 1


@pytest.mark.parametrize(
    "cue",
    [
        "latitude: 5.8214 South longitude: 61.9372 West",
        "Latitude -5.8214, Longitude -61.9372",
        "[latitude: -5,821400] [longitude: -61,937200]",
        "GPS(-5.8214,-61.9372,19)",
        "5°49'17.04\"S 61°56'13.92\"W",
    ],
)
def test_other_spellings_in_subtitles_give_that_position(cue):
    camera = parse_srt(f"1\n00:00:00,000 --> 00:00:01,000\n{cue}\n").at(0)
    assert distance_m(camera.position, RIGHT) < 1


def test_a_photo_with_no_time_is_examined_and_says_why_a_track_cannot_place_it(tmp_path, caplog):
    [camera] = cameras([tagged_photo(tmp_path / "a.jpg", at=None)], CASES / "airdata.csv")
    assert (camera.position, "no time" in camera.cause) == (None, True)
    assert "a.jpg, with no time" in caplog.text


@pytest.mark.parametrize("decimals", [2, 3, 6])
def test_the_uncertainty_covers_what_a_spreadsheet_rounded_away(tmp_path, decimals):
    truth = [(-5.8214 + n * 3e-4, -61.9372) for n in range(30)]
    rows = (f"{n}.jpg,{lat:.{decimals}f},{lon:.{decimals}f}" for n, (lat, lon) in enumerate(truth))
    (tmp_path / "log.csv").write_text("\n".join(["file,lat,lon", *rows]))
    found = cameras([tmp_path / f"{n}.jpg" for n in range(30)], tmp_path / "log.csv")
    for camera, at in zip(found, truth, strict=True):
        assert (
            distance_m(camera.position, at) <= (camera.accuracy_m or 1) < 10 ** (5 - decimals) + 1
        )
