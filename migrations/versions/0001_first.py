"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001_first"
down_revision = None

LONG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "identity",
        sa.Column("key", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_identity")),
    )
    op.create_table(
        "projects",
        sa.Column("id", LONG, nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("simulated", sa.Boolean(), nullable=False),
        sa.Column("from_tables", sa.Boolean(), nullable=False),
        sa.Column("channels", sa.Text(), nullable=False),
        sa.Column("channel_looks", sa.Text(), nullable=False),
        sa.Column("segmentation", sa.Text(), nullable=False),
        sa.Column("outline_version", LONG, nullable=False),
        sa.Column("count_border", sa.Boolean(), nullable=False),
        sa.Column("learner", sa.String(), nullable=False),
        sa.Column("accept", sa.Double(), nullable=False),
        sa.Column("review", sa.Double(), nullable=False),
        sa.Column("positive_id", LONG, nullable=True),
        sa.Column("working_point", sa.Double(), nullable=False),
        sa.Column("comparison", sa.Text(), nullable=False),
        sa.Column("second_share", sa.Double(), nullable=False),
        sa.Column("inherited_key", sa.String(), nullable=True),
        sa.Column("inherited", sa.Text(), nullable=False),
        sa.Column("seed", LONG, nullable=False),
        sa.Column("model_id", LONG, nullable=True),
        sa.Column("pinned_id", LONG, nullable=True),
        sa.Column("audits_owed", sa.Double(), nullable=False),
        sa.Column("audits_asked", LONG, nullable=False),
        sa.Column("outlines_checked", sa.Boolean(), nullable=False),
        sa.Column("under_way", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("deleted_at", sa.Double(), nullable=True),
        sa.Column("deleted_by", sa.String(), nullable=True),
        sa.Column("deleted_from_id", LONG, nullable=True),
        sa.Column("given_up_at", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["deleted_from_id"], ["projects.id"], name=op.f("fk_projects_deleted_from_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_projects")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        op.f("ix_projects_name"),
        "projects",
        ["name"],
        unique=True,
        sqlite_where=sa.text("deleted_at IS NULL"),
        postgresql_where=sa.text("deleted_at IS NULL"),
    )
    op.create_table(
        "sign_in_attempts",
        sa.Column("id", LONG, nullable=False),
        sa.Column("folded_name", sa.String(), nullable=False),
        sa.Column("address", sa.String(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sign_in_attempts")),
    )
    op.create_index(
        op.f("ix_sign_in_attempts_address"), "sign_in_attempts", ["address"], unique=False
    )
    op.create_table(
        "users",
        sa.Column("id", LONG, nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("folded_name", sa.String(), nullable=False),
        sa.Column("password_hash", sa.String(), nullable=True),
        sa.Column("is_admin", sa.Boolean(), nullable=False),
        sa.Column("disabled", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_users")),
        sa.UniqueConstraint("folded_name", name=op.f("uq_users_folded_name")),
    )
    op.create_table(
        "blocks",
        sa.Column("id", LONG, nullable=False),
        sa.Column("project_id", LONG, nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("columns_key", sa.String(), nullable=False),
        sa.Column("descriptions_key", sa.String(), nullable=True),
        sa.Column("unused_since", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_blocks_project_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_blocks")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_blocks_project_id"), "blocks", ["project_id"], unique=False)
    op.create_table(
        "credentials",
        sa.Column("id", LONG, nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("user_id", LONG, nullable=True),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("maker_id", LONG, nullable=True),
        sa.Column("project_id", LONG, nullable=True),
        sa.Column("role", sa.String(), nullable=True),
        sa.Column("expires_at", sa.Double(), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["maker_id"], ["users.id"], name=op.f("fk_credentials_maker_id")),
        sa.ForeignKeyConstraint(
            ["project_id"],
            ["projects.id"],
            name=op.f("fk_credentials_project_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_credentials_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_credentials")),
        sa.UniqueConstraint("digest", name=op.f("uq_credentials_digest")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "image_sets",
        sa.Column("id", LONG, nullable=False),
        sa.Column("project_id", LONG, nullable=False),
        sa.Column("channels", sa.Text(), nullable=False),
        sa.Column("dtype", sa.String(), nullable=False),
        sa.Column("colour", sa.Boolean(), nullable=False),
        sa.Column("one_cell", sa.Boolean(), nullable=False),
        sa.Column("profile", sa.Text(), nullable=False),
        sa.Column("recipe", sa.Text(), nullable=False),
        sa.Column("recipe_basis", sa.Text(), nullable=False),
        sa.Column("contrast", sa.Text(), nullable=False),
        sa.Column("crop_side", LONG, nullable=True),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_image_sets_project_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_image_sets")),
    )
    op.create_index(op.f("ix_image_sets_project_id"), "image_sets", ["project_id"], unique=False)
    op.create_table(
        "imports",
        sa.Column("id", LONG, nullable=False),
        sa.Column("project_id", LONG, nullable=False),
        sa.Column("user_id", LONG, nullable=True),
        sa.Column("options", sa.Text(), nullable=False),
        sa.Column("deleted", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_imports_project_id")
        ),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_imports_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_imports")),
    )
    op.create_index(op.f("ix_imports_project_id"), "imports", ["project_id"], unique=False)
    op.create_table(
        "layout_entries",
        sa.Column("id", LONG, nullable=False),
        sa.Column("project_id", LONG, nullable=False),
        sa.Column("plate", sa.String(), nullable=True),
        sa.Column("well", sa.String(), nullable=True),
        sa.Column("place", sa.String(), nullable=True),
        sa.Column("treatment", sa.String(), nullable=True),
        sa.Column("dose", sa.Double(), nullable=True),
        sa.Column("unit", sa.String(), nullable=True),
        sa.Column("role", sa.String(), nullable=True),
        sa.Column("replicate", sa.String(), nullable=True),
        sa.Column("extra", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_layout_entries_project_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_layout_entries")),
    )
    op.create_index(
        op.f("ix_layout_entries_project_id"), "layout_entries", ["project_id"], unique=False
    )
    op.create_table(
        "memberships",
        sa.Column("project_id", LONG, nullable=False),
        sa.Column("user_id", LONG, nullable=False),
        sa.Column("role", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_memberships_project_id")
        ),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_memberships_user_id")),
        sa.PrimaryKeyConstraint("project_id", "user_id", name=op.f("pk_memberships")),
    )
    op.create_table(
        "models",
        sa.Column("id", LONG, nullable=False),
        sa.Column("project_id", LONG, nullable=False),
        sa.Column("version", LONG, nullable=False),
        sa.Column("learner", sa.String(), nullable=False),
        sa.Column("labels", LONG, nullable=False),
        sa.Column("stage_ids", sa.Text(), nullable=False),
        sa.Column("key", sa.String(), nullable=True),
        sa.Column("report", sa.Text(), nullable=False),
        sa.Column("withdrawn", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_models_project_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_models")),
        sa.UniqueConstraint("project_id", "version", name=op.f("uq_models_project_id_version")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "samples",
        sa.Column("id", LONG, nullable=False),
        sa.Column("project_id", LONG, nullable=False),
        sa.Column("plate", sa.String(), nullable=False),
        sa.Column("well", sa.String(), nullable=True),
        sa.Column("treatment", sa.String(), nullable=True),
        sa.Column("dose", sa.Double(), nullable=True),
        sa.Column("unit", sa.String(), nullable=True),
        sa.Column("role", sa.String(), nullable=True),
        sa.Column("replicate", sa.String(), nullable=True),
        sa.Column("extra", sa.Text(), nullable=False),
        sa.Column("excluded", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_samples_project_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_samples")),
        sa.UniqueConstraint(
            "project_id", "plate", "well", name=op.f("uq_samples_project_id_plate_well")
        ),
    )
    op.create_table(
        "sketch_files",
        sa.Column("id", LONG, nullable=False),
        sa.Column("project_id", LONG, nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("is_basis", sa.Boolean(), nullable=False),
        sa.Column("unused_since", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_sketch_files_project_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sketch_files")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        op.f("ix_sketch_files_project_id"), "sketch_files", ["project_id"], unique=False
    )
    op.create_table(
        "stage_changes",
        sa.Column("id", LONG, nullable=False),
        sa.Column("project_id", LONG, nullable=False),
        sa.Column("stage", sa.Text(), nullable=False),
        sa.Column("into", sa.String(), nullable=True),
        sa.Column("ties", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_stage_changes_project_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_stage_changes")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        op.f("ix_stage_changes_project_id"), "stage_changes", ["project_id"], unique=False
    )
    op.create_table(
        "stages",
        sa.Column("id", LONG, nullable=False),
        sa.Column("project_id", LONG, nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("parent_id", LONG, nullable=True),
        sa.Column("colour", sa.String(), nullable=False),
        sa.Column("key", sa.String(), nullable=True),
        sa.Column("position", LONG, nullable=False),
        sa.Column("built_in", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["parent_id"], ["stages.id"], name=op.f("fk_stages_parent_id")),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_stages_project_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_stages")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_stages_project_id"), "stages", ["project_id"], unique=False)
    op.create_table(
        "images",
        sa.Column("id", LONG, nullable=False),
        sa.Column("project_id", LONG, nullable=False),
        sa.Column("import_id", LONG, nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("files", sa.Text(), nullable=False),
        sa.Column("origin", sa.String(), nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("sample_id", LONG, nullable=True),
        sa.Column("site", LONG, nullable=True),
        sa.Column("time_point", LONG, nullable=False),
        sa.Column("seconds", sa.Double(), nullable=True),
        sa.Column("moment", sa.Double(), nullable=True),
        sa.Column("width", LONG, nullable=False),
        sa.Column("height", LONG, nullable=False),
        sa.Column("channels", sa.Text(), nullable=False),
        sa.Column("colour", sa.Boolean(), nullable=False),
        sa.Column("dtype", sa.String(), nullable=False),
        sa.Column("pixel_size_um", sa.Double(), nullable=True),
        sa.Column("pixels_key", sa.String(), nullable=True),
        sa.Column("pixels_offset", LONG, nullable=False),
        sa.Column("link", sa.Text(), nullable=True),
        sa.Column("one_cell", sa.Boolean(), nullable=False),
        sa.Column("survey", sa.Text(), nullable=False),
        sa.Column("quality", sa.Text(), nullable=False),
        sa.Column("excluded", sa.String(), nullable=True),
        sa.Column("set_id", LONG, nullable=True),
        sa.Column("outline_origin", sa.String(), nullable=False),
        sa.Column("outline_version", LONG, nullable=False),
        sa.Column("block_id", LONG, nullable=True),
        sa.Column("first_row", LONG, nullable=False),
        sa.Column("cell_count", LONG, nullable=False),
        sa.Column("border_count", LONG, nullable=False),
        sa.ForeignKeyConstraint(["block_id"], ["blocks.id"], name=op.f("fk_images_block_id")),
        sa.ForeignKeyConstraint(["import_id"], ["imports.id"], name=op.f("fk_images_import_id")),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_images_project_id")),
        sa.ForeignKeyConstraint(["sample_id"], ["samples.id"], name=op.f("fk_images_sample_id")),
        sa.ForeignKeyConstraint(["set_id"], ["image_sets.id"], name=op.f("fk_images_set_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_images")),
        sa.UniqueConstraint("project_id", "name", name=op.f("uq_images_project_id_name")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_images_block_id"), "images", ["block_id"], unique=False)
    op.create_index(op.f("ix_images_import_id"), "images", ["import_id"], unique=False)
    op.create_index(op.f("ix_images_sample_id"), "images", ["sample_id"], unique=False)
    op.create_index(op.f("ix_images_set_id"), "images", ["set_id"], unique=False)
    op.create_table(
        "import_notes",
        sa.Column("id", LONG, nullable=False),
        sa.Column("import_id", LONG, nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("message", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["import_id"], ["imports.id"], name=op.f("fk_import_notes_import_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_import_notes")),
    )
    op.create_index(op.f("ix_import_notes_import_id"), "import_notes", ["import_id"], unique=False)
    op.create_table(
        "jobs",
        sa.Column("id", LONG, nullable=False),
        sa.Column("project_id", LONG, nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("lane", sa.String(), nullable=False),
        sa.Column("import_id", LONG, nullable=True),
        sa.Column("request", sa.Text(), nullable=True),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("not_before", sa.Double(), nullable=False),
        sa.Column("claim", sa.String(), nullable=True),
        sa.Column("claimed_until", sa.Double(), nullable=True),
        sa.Column("failures", LONG, nullable=False),
        sa.Column("step", sa.String(), nullable=False),
        sa.Column("done", LONG, nullable=False),
        sa.Column("total", LONG, nullable=False),
        sa.Column("error", sa.String(), nullable=True),
        sa.Column("next_id", LONG, nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("finished_at", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["import_id"], ["imports.id"], name=op.f("fk_jobs_import_id")),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_jobs_project_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_jobs")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_jobs_project_id"), "jobs", ["project_id"], unique=False)
    op.create_index(op.f("ix_jobs_state"), "jobs", ["state"], unique=False)
    op.create_table(
        "score_files",
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("model_id", LONG, nullable=False),
        sa.Column("unused_since", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], name=op.f("fk_score_files_model_id")),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_score_files")),
    )
    op.create_index(op.f("ix_score_files_model_id"), "score_files", ["model_id"], unique=False)
    op.create_table(
        "snapshots",
        sa.Column("id", LONG, nullable=False),
        sa.Column("project_id", LONG, nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("job_id", LONG, nullable=False),
        sa.Column("key", sa.String(), nullable=True),
        sa.Column("taken_at", sa.Double(), nullable=True),
        sa.Column("model_id", LONG, nullable=True),
        sa.Column("contents", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], name=op.f("fk_snapshots_model_id")),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_snapshots_project_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_snapshots")),
        sa.UniqueConstraint("project_id", "name", name=op.f("uq_snapshots_project_id_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "uploads",
        sa.Column("import_id", LONG, nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("role", sa.String(), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("received", sa.BigInteger(), nullable=False),
        sa.Column("modified", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(["import_id"], ["imports.id"], name=op.f("fk_uploads_import_id")),
        sa.PrimaryKeyConstraint("import_id", "name", name=op.f("pk_uploads")),
    )
    op.create_table(
        "cells",
        sa.Column("id", LONG, nullable=False),
        sa.Column("image_id", LONG, nullable=False),
        sa.Column("position", LONG, nullable=True),
        sa.Column("number", LONG, nullable=False),
        sa.Column("x", sa.Double(), nullable=False),
        sa.Column("y", sa.Double(), nullable=False),
        sa.Column("on_border", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["image_id"], ["images.id"], name=op.f("fk_cells_image_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_cells")),
        sa.UniqueConstraint("image_id", "position", name=op.f("uq_cells_image_id_position")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "snapshot_blocks",
        sa.Column("snapshot_id", LONG, nullable=False),
        sa.Column("block_id", LONG, nullable=False),
        sa.ForeignKeyConstraint(
            ["block_id"], ["blocks.id"], name=op.f("fk_snapshot_blocks_block_id")
        ),
        sa.ForeignKeyConstraint(
            ["snapshot_id"], ["snapshots.id"], name=op.f("fk_snapshot_blocks_snapshot_id")
        ),
        sa.PrimaryKeyConstraint("snapshot_id", "block_id", name=op.f("pk_snapshot_blocks")),
    )
    op.create_index(
        op.f("ix_snapshot_blocks_block_id"), "snapshot_blocks", ["block_id"], unique=False
    )
    op.create_table(
        "audits",
        sa.Column("user_id", LONG, nullable=False),
        sa.Column("stage_id", LONG, nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("project_id", LONG, nullable=False),
        sa.Column("cell_id", LONG, nullable=False),
        sa.Column("suggestion_id", LONG, nullable=True),
        sa.Column("confidence", sa.Double(), nullable=True),
        sa.Column("chance", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["cell_id"], ["cells.id"], name=op.f("fk_audits_cell_id")),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_audits_project_id")),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_audits_user_id")),
        sa.PrimaryKeyConstraint("cell_id", name=op.f("pk_audits")),
    )
    op.create_index(op.f("ix_audits_project_id"), "audits", ["project_id"], unique=False)
    op.create_table(
        "former_cells",
        sa.Column("cell_id", LONG, nullable=False),
        sa.Column("image_id", LONG, nullable=False),
        sa.Column("cause", sa.String(), nullable=False),
        sa.Column("box", sa.Text(), nullable=False),
        sa.Column("bits", sa.LargeBinary(), nullable=False),
        sa.Column("settled", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["cell_id"], ["cells.id"], name=op.f("fk_former_cells_cell_id")),
        sa.ForeignKeyConstraint(["image_id"], ["images.id"], name=op.f("fk_former_cells_image_id")),
        sa.PrimaryKeyConstraint("cell_id", name=op.f("pk_former_cells")),
    )
    op.create_index(op.f("ix_former_cells_image_id"), "former_cells", ["image_id"], unique=False)
    op.create_table(
        "labels",
        sa.Column("id", LONG, nullable=False),
        sa.Column("cell_id", LONG, nullable=False),
        sa.Column("user_id", LONG, nullable=False),
        sa.Column("action", sa.String(), nullable=False),
        sa.Column("stage_id", LONG, nullable=True),
        sa.Column("suggestion_id", LONG, nullable=True),
        sa.Column("confidence", sa.Double(), nullable=True),
        sa.Column("reason", sa.String(), nullable=False),
        sa.Column("note", sa.String(), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["cell_id"], ["cells.id"], name=op.f("fk_labels_cell_id")),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_labels_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_labels")),
    )
    op.create_index(op.f("ix_labels_cell_id"), "labels", ["cell_id"], unique=False)
    op.create_table(
        "leases",
        sa.Column("user_id", LONG, nullable=False),
        sa.Column("reason", sa.String(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.Column("project_id", LONG, nullable=False),
        sa.Column("cell_id", LONG, nullable=False),
        sa.Column("suggestion_id", LONG, nullable=True),
        sa.Column("confidence", sa.Double(), nullable=True),
        sa.Column("chance", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["cell_id"], ["cells.id"], name=op.f("fk_leases_cell_id")),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_leases_project_id")),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_leases_user_id")),
        sa.PrimaryKeyConstraint("cell_id", name=op.f("pk_leases")),
    )
    op.create_index(
        op.f("ix_leases_project_id_user_id"), "leases", ["project_id", "user_id"], unique=False
    )
    op.create_table(
        "queue",
        sa.Column("reason", sa.String(), nullable=False),
        sa.Column("rank", LONG, nullable=False),
        sa.Column("project_id", LONG, nullable=False),
        sa.Column("cell_id", LONG, nullable=False),
        sa.Column("suggestion_id", LONG, nullable=True),
        sa.Column("confidence", sa.Double(), nullable=True),
        sa.Column("chance", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["cell_id"], ["cells.id"], name=op.f("fk_queue_cell_id")),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_queue_project_id")),
        sa.PrimaryKeyConstraint("reason", "cell_id", name=op.f("pk_queue")),
    )
    op.create_index(op.f("ix_queue_project_id_rank"), "queue", ["project_id", "rank"], unique=False)
    op.create_table(
        "moved_votes",
        sa.Column("change_id", LONG, nullable=False),
        sa.Column("label_id", LONG, nullable=False),
        sa.ForeignKeyConstraint(
            ["change_id"], ["stage_changes.id"], name=op.f("fk_moved_votes_change_id")
        ),
        sa.ForeignKeyConstraint(["label_id"], ["labels.id"], name=op.f("fk_moved_votes_label_id")),
        sa.PrimaryKeyConstraint("change_id", "label_id", name=op.f("pk_moved_votes")),
    )
    op.create_table(
        "votes",
        sa.Column("cell_id", LONG, nullable=False),
        sa.Column("user_id", LONG, nullable=False),
        sa.Column("project_id", LONG, nullable=False),
        sa.Column("stage_id", LONG, nullable=True),
        sa.Column("label_id", LONG, nullable=False),
        sa.ForeignKeyConstraint(["cell_id"], ["cells.id"], name=op.f("fk_votes_cell_id")),
        sa.ForeignKeyConstraint(["label_id"], ["labels.id"], name=op.f("fk_votes_label_id")),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_votes_project_id")),
        sa.ForeignKeyConstraint(["stage_id"], ["stages.id"], name=op.f("fk_votes_stage_id")),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_votes_user_id")),
        sa.PrimaryKeyConstraint("cell_id", "user_id", name=op.f("pk_votes")),
    )
    op.create_index(op.f("ix_votes_label_id"), "votes", ["label_id"], unique=False)
    op.create_index(op.f("ix_votes_project_id"), "votes", ["project_id"], unique=False)
    op.create_table(
        "withdrawn_votes",
        sa.Column("cell_id", LONG, nullable=False),
        sa.Column("user_id", LONG, nullable=False),
        sa.Column("project_id", LONG, nullable=False),
        sa.Column("stage_id", LONG, nullable=True),
        sa.Column("label_id", LONG, nullable=False),
        sa.ForeignKeyConstraint(["cell_id"], ["cells.id"], name=op.f("fk_withdrawn_votes_cell_id")),
        sa.ForeignKeyConstraint(
            ["label_id"], ["labels.id"], name=op.f("fk_withdrawn_votes_label_id")
        ),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_withdrawn_votes_project_id")
        ),
        sa.ForeignKeyConstraint(
            ["stage_id"], ["stages.id"], name=op.f("fk_withdrawn_votes_stage_id")
        ),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_withdrawn_votes_user_id")),
        sa.PrimaryKeyConstraint("cell_id", "user_id", name=op.f("pk_withdrawn_votes")),
    )
    op.create_index(
        op.f("ix_withdrawn_votes_label_id"), "withdrawn_votes", ["label_id"], unique=False
    )
    op.create_index(
        op.f("ix_withdrawn_votes_project_id"), "withdrawn_votes", ["project_id"], unique=False
    )
