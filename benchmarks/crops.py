"""The wait for a picture, through a real server: `python -m benchmarks.crops`."""

import time
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import numpy as np
import tifffile

from celltally.services.installation import open_installation
from celltally.settings import Settings
from tests.browser import launching
from tests.lab import API, Lab, fields

SIDE, FIELDS, REQUESTS = 2_048, 2, 500
CROPS = {
    "Default crop": "crop.png",
    "With scale bar and adjusted channels": "crop.png?bar=true&gain=1&gain=2&gain=0.5",
    "Zoomed, 320 pixels": "crop.png?bar=true&size=320",
    "Large, 512 pixels": "crop.png?bar=true&size=512",
}


def write_fields(folder: Path) -> Path:
    """Simulated nuclei, repeated to fill the frame, with each channel's own shot noise."""
    folder.mkdir()
    for number, field in enumerate(fields()[:FIELDS], 1):
        plane = np.tile(field.pixels[0], (SIDE // len(field.pixels[0]),) * 2)
        pixels = np.random.default_rng(number).poisson([plane, plane / 2, plane / 4])
        tifffile.imwrite(
            folder / f"B02_s{number}.tif",
            pixels.astype(np.uint16),
            imagej=True,
            resolution=(2, 2),
            metadata={"axes": "CYX", "unit": "um"},
        )
    return folder


def fill(folder: Path) -> tuple[list[int], dict[str, str]]:
    """The cells in a random order, and a labeller's header."""
    with open_installation(Settings(data=folder / "data")) as site:
        lab = Lab(site)
        lab.import_(write_fields(folder / "images"))
        cells = np.random.default_rng(0).permutation([int(cell["cell"]) for cell in lab.cells()])
        token = lab.client_as("labeller", "labeller").headers["authorization"]
    return cells.tolist(), {"Authorization": token}


def fetch(server: HTTPConnection, path: str, headers: dict[str, str]) -> tuple[float, str]:
    start = time.perf_counter()
    server.request("GET", API + path, headers=headers)
    response = server.getresponse()
    body, waited = response.read(), time.perf_counter() - start
    if response.status != (304 if "If-None-Match" in headers else 200):
        raise RuntimeError(f"{path}: {response.status} {body[:200]!r}")
    return 1_000 * waited, response.headers["etag"]


def report(title: str, answers: list[tuple[float, str]]) -> None:
    median, p95 = np.percentile([wait for wait, _ in answers], (50, 95))
    print(f"{title}: median {median:.1f} ms, p95 {p95:.1f} ms")


def main() -> None:
    with TemporaryDirectory() as folder:
        cells, headers = fill(Path(folder))
        with launching.celltally(Path(folder) / "data", "serve") as running:
            time.sleep(5)  # the worker's processes are starting
            server = HTTPConnection(urlsplit(running.address).netloc)
            fetch(server, f"/cells/{cells.pop()}/crop.png", headers)
            for title, name in CROPS.items():
                paths = [f"/cells/{cell}/{name}" for cell in cells[:REQUESTS]]
                report(title, answers := [fetch(server, path, headers) for path in paths])
            kept = zip(paths, (headers | {"If-None-Match": tag} for _, tag in answers), strict=True)
            report("Unchanged", [fetch(server, *request) for request in kept])
            report(
                "In its field",
                [fetch(server, f"/cells/{c}/field.png", headers) for c in cells[:30]],
            )


if __name__ == "__main__":
    main()
