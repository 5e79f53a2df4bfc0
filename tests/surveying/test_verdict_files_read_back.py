import pytest

from dossel.errors import InputError
from dossel.surveying.verdict_file import VerdictRow, match_verdicts, read_verdicts

EXPECTED = [VerdictRow("=ação.jpg", True), VerdictRow("b.jpg", False)]


def read(folder, content):
    (folder / "v.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_verdicts(folder / "v.csv")


@pytest.mark.parametrize(
    "content",
    [
        "path,verdict\n=ação.jpg,confirmed\nb.jpg,dismissed\n",
        "Review\r\n\r\nVerdict ; PATH\r\nConfirmed ;'=ação.jpg\r\n;\r\nDISMISSED;b.jpg\r\n",
        "Arquivo;Veredito\r\n=ação.jpg;Confirmado\r\nb.jpg;Descartado\r\n".encode("cp1252"),
        "rank;path;status;score;note;verdict\n1;'=ação.jpg;ok;0,9;;confirmed\n2;c.jpg;ok;0,5;;\n"
        "3;b.jpg;obscured;0,1;Mostly cloud.;dismissed\n".encode("utf-8-sig"),
    ],
)
def test_verdicts_read_the_same_however_they_were_saved(tmp_path, content):
    assert read(tmp_path, content) == EXPECTED


def test_a_verdict_keeps_its_evidence(tmp_path):
    content = 'path,verdict,note,kind,reviewer,time\na,confirmed,"two, new",roof,Ana,30/06/2024\n'
    assert read(tmp_path, content) == [
        VerdictRow("a", True, "two, new", "roof", "Ana", "2024-06-30T00:00:00")
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("path,verdict\na.jpg,maybe\n", "line 2: a verdict is confirmed or dismissed, not 'maybe'"),
        ("path,verdict\n,confirmed\n", "names no frame"),
        ("a.jpg,confirmed\n", "columns path, verdict"),
    ],
)
def test_a_file_that_is_unclear_is_refused(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content)


def test_rows_that_fit_no_frame_or_several_are_reported(caplog):
    rows = [VerdictRow(path, True) for path in ("X\\A.JPG", "a.jpg", "gone.jpg")]
    assert match_verdicts(rows, ["x/a.jpg", "y/a.jpg"]) == {"x/a.jpg": rows[0]}
    assert "a.jpg (fits 2 frames), gone.jpg" in caplog.text


def test_a_verdict_does_not_pass_to_another_moment_of_its_video():
    assert not match_verdicts([VerdictRow("a.mp4#t=4", False)], ["a.mp4#t=3", "a.mp4#t=4.5"])


def test_opposite_verdicts_on_one_frame_are_refused():
    with pytest.raises(InputError, match="both confirmed and dismissed"):
        match_verdicts([VerdictRow("a.jpg", True), VerdictRow("A.JPG", False)], ["a.jpg"])
