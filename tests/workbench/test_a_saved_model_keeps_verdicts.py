import dossel
from dossel.store.run import Run
from tests.flights import by_colour, flight
from tests.served import opened


def test_verdicts_alone_make_a_model_that_ranks_the_next_flight(tmp_path, monkeypatch):
    by_colour(monkeypatch)
    dossel.survey(flight(tmp_path / "may", roofs=range(8)), tmp_path / "run", fast=True)
    with opened(tmp_path / "run") as page:
        for row in page.rows():
            page.judge(row["name"], False).raise_for_status()
        page.post("job", survey=True, fast=True)
        job = page.finished()
    assert dossel.load_model(job["model"]).judged.confirmed.tolist() == [False] * 8
    june = flight(tmp_path / "june", roofs=[22], first=20)
    dossel.survey(june, tmp_path / "next", model=job["model"], fast=True)
    with Run.open(tmp_path / "next") as run:
        [roof] = run.queue()
    assert roof.score < 0.6
