"""How far a project has come, for the pages that say what to do next."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from celltally.db.tables import Job, Project, Stage
from celltally.services import counts, jobs, projects, segmentation, stages
from celltally.services.census import Census, census
from celltally.storage.folder import DataFolder

# What a row of counts is split into: every source but "none", which has no stage.
SOURCES = ("human", "auto", "provisional", "uncertain")


@dataclass(frozen=True)
class Standing:
    summary: projects.Summary
    stages: list[Stage]
    rows: list[counts.CountRow]  # of the whole project, one for each stage
    sources: dict[str, int]  # `not a cell` included
    unpredictable: list[Stage]
    outlines: segmentation.Status
    importing: bool  # or outlining again
    learning: bool
    stopped: Job | None  # the latest learning, if it failed or was cancelled

    @property
    def nested(self) -> list[tuple[int, int]]:
        return stages.nested(self.stages)


def standing(
    session: Session, folder: DataFolder, project: Project, taken: Census | None = None
) -> Standing:
    """With no census, of the cells of every time point, since all of them can be labelled."""
    taken = taken or census(session, folder, project).throughout()
    summary = projects.summarise(session, project, taken.labels)
    counted = counts.grouping(taken, project, "project")
    rows, listed = list(counted.rows()), list(counted.stages)
    latest = jobs.list_jobs(session, project)
    learning = [job for job in latest if job.kind in ("train", "score")]
    return Standing(
        summary=summary,
        stages=listed,
        rows=rows,
        sources={source: sum(getattr(row, source) for row in rows) for source in SOURCES},
        unpredictable=stages.unpredictable(listed, summary.model),
        outlines=segmentation.status(session, project),
        importing=any(job.lane == "images" and job.state in jobs.OPEN for job in latest),
        learning=any(job.state in jobs.OPEN for job in learning),
        stopped=next((job for job in learning[:1] if job.state in ("failed", "cancelled")), None),
    )
