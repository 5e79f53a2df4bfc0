"""Make the manual's picture of the workbench: `python -m scripts.picture_workbench`."""

from pathlib import Path
from tempfile import TemporaryDirectory

from dossel.files import write_file
from dossel.synthetic import draw_flight
from tests.chromium import chromium
from tests.served import drag, launched, press, settled

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "workbench.jpg"
SANDBANK = 20


def main() -> None:
    with TemporaryDirectory() as scratch, chromium() as browser:
        draw_flight(folder := Path(scratch, "synthetic flight"))
        with launched(folder) as (address, _):
            page = browser.new_page(viewport={"width": 1366, "height": 768}, locale="en")
            page.goto(f"{address}#paint/{SANDBANK}")
            settled(page).click("#add-class")
            page.keyboard.type("Sandbank")
            press(page, "Enter")
            page.wait_for_selector("#classes [value='4'][aria-pressed=true]")
            drag(page, (155, 275), (230, 248), (320, 242))
            press(page, "2")
            drag(page, (370, 118), (430, 145), (460, 188))
            page.wait_for_load_state("networkidle")
            write_file(PICTURE, page.screenshot(type="jpeg", quality=80))
    print(f"Wrote {PICTURE}")


if __name__ == "__main__":
    main()
