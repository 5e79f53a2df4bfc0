"""Train the sweep's network and the second look's head, calibrate them, and ship them.

    uv run --group training python -m training

Then train the built-in model again. Leave the older networks: users' models name them.
"""

import argparse
import tempfile
from pathlib import Path

import torch

from dossel.networks import shipped
from training.calibration import calibrate, usual_hues
from training.export import export_head, export_student, write_manifest
from training.lessons import fit_student
from training.pictures import catalogue
from training.student import Student
from training.teacher import fit_head, guidance
from training.views import Views

STEPS, VARIED_VIEWS = 5000, 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--without", nargs="+", default=[], help="folders to leave out altogether")
    parser.add_argument("--keep", type=Path, help="a folder for tokens and weights, to use again")
    parser.add_argument("--start", type=Path, help="go on from a kept student.pt")
    options = parser.parse_args()
    torch.manual_seed(0)
    pictures = [each for each in catalogue() if not each.name.startswith((*options.without,))]
    taught = [each for each in pictures if each.split == "train"]
    with tempfile.TemporaryDirectory() as temporary:
        scratch = options.keep or Path(temporary)
        student = Student()
        head = fit_head(taught, VARIED_VIEWS, scratch)
        if options.start:
            student.load_state_dict(torch.load(options.start))
        student = fit_student(student, taught, guidance(head, taught, scratch), options.steps)
        torch.save(student.state_dict(), scratch / "student.pt")
        views = Views(taught, 320, seed=3)
        samples = (views.draw().pixels for _ in range(100))
        networks = export_student(student, samples, scratch), export_head(head, scratch)
    write_manifest(shipped.Manifest(*networks, calibration={}))
    tuning = [each for each in pictures if each.split == "tune"]
    write_manifest(shipped.Manifest(*networks, calibrate(tuning), usual_hues(taught)))


if __name__ == "__main__":
    main()
