"""The records. Bulk data is in the data folder, under the `key` that a row holds.

Times are seconds since the epoch. Channels count from 0.
"""

from celltally.db.tables.base import Base
from celltally.db.tables.images import (
    Block,
    Cell,
    FormerCell,
    Image,
    ImageSet,
    Import,
    ImportNote,
    Upload,
)
from celltally.db.tables.labels import (
    Audit,
    Label,
    Lease,
    MovedVote,
    QueueEntry,
    StageChange,
    Vote,
    WithdrawnVote,
)
from celltally.db.tables.people import Credential, SignInAttempt, User
from celltally.db.tables.projects import LayoutEntry, Membership, Project, Sample, Stage
from celltally.db.tables.work import (
    Identity,
    Job,
    Model,
    ScoreFile,
    SketchFile,
    Snapshot,
    SnapshotBlock,
)

__all__ = [
    "Audit",
    "Base",
    "Block",
    "Cell",
    "Credential",
    "FormerCell",
    "Identity",
    "Image",
    "ImageSet",
    "Import",
    "ImportNote",
    "Job",
    "Label",
    "LayoutEntry",
    "Lease",
    "Membership",
    "Model",
    "MovedVote",
    "Project",
    "QueueEntry",
    "Sample",
    "ScoreFile",
    "SignInAttempt",
    "SketchFile",
    "Snapshot",
    "SnapshotBlock",
    "Stage",
    "StageChange",
    "Upload",
    "User",
    "Vote",
    "WithdrawnVote",
]
