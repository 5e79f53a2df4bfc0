"""Train the built-in model on every labelled GEOMA frame: python -m scripts.train_built_in."""

from benchmarks import geoma
from dossel.classes import BUILT_IN
from dossel.imagery.image import Reading
from dossel.imagery.scale import DEFAULT_RESOLUTION
from dossel.model.file import BUILT_IN_FILE, save_model
from dossel.teaching.training import fit_model

if __name__ == "__main__":
    examples = geoma.examples(geoma.frames("flight", "selected"))
    model = fit_model(examples, BUILT_IN, Reading(resolution=DEFAULT_RESOLUTION), effort=4)
    save_model(model, BUILT_IN_FILE)
    print(f"{BUILT_IN_FILE}: {BUILT_IN_FILE.stat().st_size:,} bytes")
