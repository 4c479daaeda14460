"""What the plate map says of a sample, as columns of the exported tables."""

from sqlalchemy.orm import Session

from celltally.db.tables import Project
from celltally.services import samples

OTHER = "map_"  # before the map's other columns, so that its `count` is never taken for ours


class LayoutColumns:
    def __init__(self, session: Session, project: Project) -> None:
        self.samples = samples.by_id(session, project)
        extras = (self.samples[id_].extra for id_ in sorted(self.samples))
        self.others = tuple(dict.fromkeys(OTHER + name for extra in extras for name in extra))

    def of(self, sample_id: int | None, image_excluded: str | None = None) -> dict[str, object]:
        if sample_id is None:
            return {"excluded": image_excluded}
        sample = self.samples[sample_id]
        return {
            "plate": sample.plate,
            "well": sample.well,
            "treatment": samples.treatment_name(sample),
            "compound": sample.treatment,
            "dose": sample.dose,
            "unit": sample.unit,
            "role": sample.role,
            "replicate": sample.replicate,
            "excluded": image_excluded or sample.excluded,
            **{OTHER + name: value for name, value in sample.extra.items()},
        }
