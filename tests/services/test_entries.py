import time

from sqlalchemy import update

from celltally.db.tables import Base, Block, Project
from celltally.services import entries
from celltally.storage.folder import new_key
from celltally.worker import sweeping


def test_every_column_that_holds_a_key_is_known_to_the_sweep_and_the_backup():
    columns = (column for table in Base.metadata.tables.values() for column in table.c)
    keys = {str(column) for column in columns if column.name.endswith("key")}
    known = {f"{naming.key.table.name}.{naming.key.name}" for naming in entries.NAMINGS}
    assert keys - known == {"identity.key", "stages.key"}  # these two name no file


def test_the_sweep_leaves_every_file_that_a_row_names_however_old(trained_lab, monkeypatch):
    lab, folder = trained_lab, trained_lab.site.folder
    upload = f"/imports/{lab.post('/imports')['id']}/files"
    lab.call("PUT", upload, params={"name": "a.tif"}, content=b"a")
    with lab.site.database.write() as session:
        session.execute(update(Project).values(inherited_key=folder.save_arrays("models", {})))
        session.execute(
            update(Block).values(descriptions_key=folder.save_arrays("descriptions", {}))
        )
    folder.path("columns", new_key()).touch()  # a task may be about to name it again
    before = set(folder.root.glob("*/*"))
    assert {path.parent.name for path in before} >= sweeping.SWEPT - {"snapshots"}
    for shelf in sweeping.SWEPT:
        folder.path(shelf, new_key()).touch()
    later = time.time() + 2 * sweeping.WRITER_SECONDS
    monkeypatch.setattr(sweeping.time, "time", lambda: later)
    sweeping.sweep(lab.site)
    assert set(folder.root.glob("*/*")) == before
