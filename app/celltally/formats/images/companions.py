"""Find the other files of an image that is saved in several: beside it, or uploaded with it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Companions:
    path: Path  # of the file that names them
    uploads: Mapping[str, Path] | None = None  # by their names from that file's folder on

    @property
    def own_name(self) -> str:
        names = (name for name, path in (self.uploads or {}).items() if path == self.path)
        return next(names, self.path.name)

    def find(self, name: str) -> Path | None:
        """A link that leads to another folder is not followed."""
        if self.uploads is not None:
            return self.uploads.get(name)
        other, folder = self.path.parent / name, Path(name).parent
        homes = (self.path.parent.resolve() / folder, self.path.resolve().parent / folder)
        return other if other.is_file() and other.resolve().parent in homes else None

    def within(self, folder: str) -> dict[str, Path]:
        """The files of a folder beside this file, by their bare names."""
        if self.uploads is not None:
            names = [name for name in self.uploads if name.startswith(f"{folder}/")]
        else:
            names = [f"{folder}/{path.name}" for path in (self.path.parent / folder).glob("*")]
        return {name[len(folder) + 1 :]: path for name in names if (path := self.find(name))}
