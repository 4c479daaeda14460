"""What the experiment shows for each stage: comparisons, dose curves and each plate's Z′.

Shares and effects are fractions: an effect of 0.02 is 2 percentage points.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from sqlalchemy.orm import Session

from celltally.db.tables import Project, Stage
from celltally.services import counts, replicates
from celltally.services.assays import Assay, ControlWells, assays, control_wells
from celltally.services.census import LEFT_OUT
from celltally.services.comparisons import Comparison, comparisons
from celltally.services.dose_curves import DoseCurve, dose_curves
from celltally.services.replicates import Treatment
from celltally.services.well_counts import Well, wells_of
from celltally.storage.folder import DataFolder


@dataclass(frozen=True)
class StageFindings:
    stage: str
    comparisons: list[Comparison]
    curves: list[DoseCurve]
    assays: list[Assay]


@dataclass(frozen=True)
class Findings:
    stages: list[StageFindings]  # without `not a cell`
    reason: str | None  # why nothing is compared, and what to do about it


Obstacle = Literal["treatments", "stages", "control", "treated"]  # what is lacking
REASONS: dict[Obstacle, str] = {
    "treatments": "No counted cell has a treatment. Give the wells or images their treatments.",
    "stages": "Some cells have no stage yet. Label a few, or wait for the model to catch up.",
    "control": "There is no control. Give the untreated wells or images the role “negative”.",
    "treated": "There is only a control, and no treatment to compare with it.",
}


@dataclass(frozen=True)
class Experiment:
    stages: Sequence[Stage]
    treatments: Sequence[Treatment]
    wells: Sequence[Well]
    staged: bool  # every cell has a stage
    _found: dict[int, StageFindings] = field(default_factory=dict)

    def findings(self) -> Findings:
        columns = [column for column, stage in enumerate(self.stages) if not stage.built_in]
        return Findings(self._of_stages(columns), self.reason)

    @property
    def reason(self) -> str | None:
        obstacle = self.obstacle()
        return REASONS[obstacle] if obstacle else None

    def of_stage(self, column: int) -> StageFindings:
        return self._of_stages([column])[0]

    def _of_stages(self, columns: list[int]) -> list[StageFindings]:
        if new := [column for column in columns if column not in self._found]:
            self._found.update(zip(new, self._find(new), strict=True))
        return [self._found[column] for column in columns]

    def _find(self, columns: list[int]) -> list[StageFindings]:
        names = [self.stages[column].name for column in columns]
        if not self.staged:  # the cells that people chose to label are no sample of the rest
            return [StageFindings(name, [], [], []) for name in names]
        found = comparisons(self.treatments, columns), dose_curves(self.treatments, columns)
        of_plates = (assays(self._control_wells, column) for column in columns)
        return list(map(StageFindings, names, *found, of_plates))

    @cached_property
    def _control_wells(self) -> list[ControlWells]:
        return control_wells(self.wells)

    def obstacle(self) -> Obstacle | None:
        controls = ["negative" in treatment.roles for treatment in self.treatments]
        if not self.staged:
            return "stages"
        if not any(controls):
            return "control" if controls else "treatments"
        return "treated" if all(controls) else None


def findings(
    session: Session, folder: DataFolder, project: Project, time: int | None = None
) -> Findings:
    return experiment(session, folder, project, time).findings()


def experiment(
    session: Session, folder: DataFolder, project: Project, time: int | None
) -> Experiment:
    by_well = counts.count(session, folder, project, "well", time)
    treatments = [t for t in replicates.treatments(session, folder, project, time) if t.replicates]
    unstaged = by_well.census.table(np.where(by_well.census.included(), 0, LEFT_OUT), 1)[0, -1]
    return Experiment(by_well.stages, treatments, wells_of(by_well), not unstaged.any())
