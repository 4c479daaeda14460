"""What the experiment shows for each stage: comparisons, dose curves and each plate's Z′.

Shares and effects are fractions: an effect of 0.02 is 2 percentage points.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

from celltally.db.tables import Project, Stage
from celltally.services import counts, replicates, samples
from celltally.services.assays import Assay, ControlWells, assays, control_wells
from celltally.services.comparisons import Comparison, comparisons
from celltally.services.dose_curves import DoseCurve, dose_curves
from celltally.services.replicates import Treatment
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


@dataclass(frozen=True)
class Experiment:
    stages: Sequence[Stage]
    treatments: Sequence[Treatment]
    wells: Sequence[ControlWells]

    def findings(self) -> Findings:
        columns = [column for column, stage in enumerate(self.stages) if not stage.built_in]
        return Findings([self.of_stage(column) for column in columns], self.reason())

    def of_stage(self, column: int) -> StageFindings:
        return StageFindings(
            self.stages[column].name,
            comparisons(self.treatments, column),
            dose_curves(self.treatments, column),
            assays(self.wells, column),
        )

    def reason(self) -> str | None:
        controls = ["negative" in treatment.roles for treatment in self.treatments]
        if not controls:
            return "No counted cell has a treatment. Give the wells or images their treatments."
        if not any(controls):
            return "There is no control. Give the untreated wells or images the role “negative”."
        return "There is only a control, and no treatment to compare." if all(controls) else None


def findings(session: Session, folder: DataFolder, project: Project) -> Findings:
    wells = counts.count(session, folder, project, "well")
    return experiment(session, folder, project, wells).findings()


def experiment(
    session: Session, folder: DataFolder, project: Project, wells: counts.Counts
) -> Experiment:
    """`wells` are the project's counts by well."""
    treatments = replicates.treatments(session, folder, project)
    counted = [treatment for treatment in treatments if len(treatment.replicates)]
    return Experiment(wells.stages, counted, control_wells(wells, samples.by_id(session, project)))
