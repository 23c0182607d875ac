"""Create the tables."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0001"
down_revision = None
MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "accounts",
        sa.Column("id", sa.BigInteger, sa.Identity(), nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("folded_name", sa.Text, nullable=False),
        sa.Column("password_hash", sa.Text, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("created_at", MOMENT, server_default=sa.func.now(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("folded_name"),
    )
    op.create_table(
        "classes",
        sa.Column("id", sa.BigInteger, sa.Identity(), nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("description", sa.Text, server_default="", nullable=False),
        sa.Column("aliases", postgresql.ARRAY(sa.Text), server_default="{}", nullable=False),
        sa.Column("starter_name", sa.Text),
        sa.Column("trained_on", sa.Text),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("key"),
        sa.UniqueConstraint("starter_name"),
    )
    op.create_table(
        "collections",
        sa.Column("id", sa.BigInteger, sa.Identity(), nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("created_at", MOMENT, server_default=sa.func.now(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name"),
    )
    op.create_table(
        "contents",
        sa.Column("id", sa.BigInteger, sa.Identity(), nullable=False),
        sa.Column("sha256", sa.Text, nullable=False),
        sa.Column("size_bytes", sa.BigInteger, nullable=False),
        sa.Column("stored", sa.Boolean, server_default="true", nullable=False),
        sa.Column("indexed_at", MOMENT),
        sa.Column("duration_s", sa.Double),
        sa.Column("codec", sa.Text),
        sa.Column("sample_rate", sa.BigInteger),
        sa.Column("channels", sa.BigInteger),
        sa.Column("recorded_at", sa.DateTime()),
        sa.Column("utc_offset_s", sa.BigInteger),
        sa.Column("has_time_of_day", sa.Boolean, server_default="true", nullable=False),
        sa.Column("notes", postgresql.ARRAY(sa.Text), server_default="{}", nullable=False),
        sa.Column("seek_table", sa.LargeBinary, server_default="", nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("sha256"),
    )
    op.create_index("contents_indexed_at_idx", "contents", ["indexed_at"])
    op.create_table(
        "encoders",
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_table(
        "label_changes",
        sa.Column("id", sa.BigInteger, sa.Identity(), nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("created_at", MOMENT, server_default=sa.func.now(), nullable=False),
        sa.Column("undone_at", MOMENT),
        sa.Column("replaced", postgresql.JSONB(), server_default="[]", nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("label_changes_author_id_idx", "label_changes", ["author", "id"])
    op.create_table(
        "models",
        sa.Column("id", sa.BigInteger, sa.Identity(), nullable=False),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("note", sa.Text, server_default="", nullable=False),
        sa.Column("error", sa.Text),
        sa.Column("created_at", MOMENT, server_default=sa.func.now(), nullable=False),
        sa.Column("activated_at", MOMENT),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("models_fingerprint_idx", "models", ["fingerprint"])
    op.create_table(
        "password_attempts",
        sa.Column("id", sa.BigInteger, sa.Identity(), nullable=False),
        sa.Column("name_digest", sa.Text, nullable=False),
        sa.Column("address", sa.Text, nullable=False),
        sa.Column("created_at", MOMENT, server_default=sa.func.now(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "schedule",
        sa.Column("one", sa.Boolean, server_default="true", nullable=False),
        sa.Column("cron", sa.Text, nullable=False),
        sa.Column("timezone", sa.Text, nullable=False),
        sa.Column("enabled", sa.Boolean, nullable=False),
        sa.Column("next_run_at", MOMENT, nullable=False),
        sa.CheckConstraint("one", name=op.f("schedule_one_check")),
        sa.PrimaryKeyConstraint("one"),
    )
    op.create_table(
        "workers",
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("device", sa.Text, nullable=False),
        sa.Column("seen_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "active_model",
        sa.Column("one", sa.Boolean, server_default="true", nullable=False),
        sa.Column("model_id", sa.BigInteger, nullable=False),
        sa.Column("wanted_id", sa.BigInteger),
        sa.Column("wanted_contents", sa.BigInteger, server_default="0", nullable=False),
        sa.CheckConstraint("one", name=op.f("active_model_one_check")),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"]),
        sa.ForeignKeyConstraint(["wanted_id"], ["models.id"]),
        sa.PrimaryKeyConstraint("one"),
    )
    op.create_table(
        "credentials",
        sa.Column("id", sa.BigInteger, sa.Identity(), nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("account_id", sa.BigInteger),
        sa.Column("token_id", sa.BigInteger),
        sa.Column("created_at", MOMENT, server_default=sa.func.now(), nullable=False),
        sa.Column("used_at", MOMENT),
        sa.ForeignKeyConstraint(["account_id"], ["accounts.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["token_id"], ["credentials.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("digest"),
    )
    op.create_index("credentials_account_id_idx", "credentials", ["account_id"])
    op.create_table(
        "example_clips",
        sa.Column("id", sa.BigInteger, sa.Identity(), nullable=False),
        sa.Column("encoder_key", sa.Text),
        sa.Column("direction", sa.LargeBinary),
        sa.Column("error", sa.Text),
        sa.Column("created_at", MOMENT, server_default=sa.func.now(), nullable=False),
        sa.ForeignKeyConstraint(["encoder_key"], ["encoders.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "labels",
        sa.Column("id", sa.BigInteger, sa.Identity(), nullable=False),
        sa.Column("content_id", sa.BigInteger, nullable=False),
        sa.Column("class_id", sa.BigInteger, nullable=False),
        sa.Column("start_s", sa.Double, nullable=False),
        sa.Column("end_s", sa.Double, nullable=False),
        sa.Column("present", sa.Boolean, nullable=False),
        sa.Column("rest", sa.Boolean, server_default="false", nullable=False),
        sa.Column("change_id", sa.BigInteger, nullable=False),
        sa.ForeignKeyConstraint(["change_id"], ["label_changes.id"]),
        sa.ForeignKeyConstraint(["class_id"], ["classes.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["content_id"], ["contents.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("content_id", "class_id", "start_s", "end_s", "rest"),
    )
    op.create_index("labels_change_id_idx", "labels", ["change_id"])
    op.create_index("labels_class_id_id_idx", "labels", ["class_id", "id"])
    op.create_table(
        "recordings",
        sa.Column("id", sa.BigInteger, sa.Identity(), nullable=False),
        sa.Column("collection_id", sa.BigInteger, nullable=False),
        sa.Column("content_id", sa.BigInteger, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("recorded_at", sa.DateTime()),
        sa.Column("has_time_of_day", sa.Boolean, server_default="false", nullable=False),
        sa.Column("created_at", MOMENT, server_default=sa.func.now(), nullable=False),
        sa.ForeignKeyConstraint(["collection_id"], ["collections.id"]),
        sa.ForeignKeyConstraint(["content_id"], ["contents.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("recordings_collection_id_id_idx", "recordings", ["collection_id", "id"])
    op.create_index("recordings_content_id_idx", "recordings", ["content_id"])
    op.create_table(
        "runs",
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("encoder_key", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(["encoder_key"], ["encoders.key"]),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_table(
        "trainings",
        sa.Column("id", sa.BigInteger, sa.Identity(), nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("trigger", sa.Text, nullable=False),
        sa.Column("force", sa.Boolean, nullable=False),
        sa.Column("encoder_key", sa.Text),
        sa.Column("stage", sa.Text),
        sa.Column("progress", sa.Double),
        sa.Column("model_id", sa.BigInteger),
        sa.Column("promoted", sa.Boolean, server_default="false", nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("classes", postgresql.JSONB(), server_default="[]", nullable=False),
        sa.Column("created_at", MOMENT, server_default=sa.func.now(), nullable=False),
        sa.Column("finished_at", MOMENT),
        sa.ForeignKeyConstraint(["encoder_key"], ["encoders.key"]),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], ondelete="SET NULL"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("trainings_state_idx", "trainings", ["state"])
    op.create_table(
        "uploads",
        sa.Column("id", sa.BigInteger, sa.Identity(), nullable=False),
        sa.Column("collection_id", sa.BigInteger, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("size_bytes", sa.BigInteger, nullable=False),
        sa.Column("key", sa.Text),
        sa.Column("author", sa.Text, server_default="", nullable=False),
        sa.Column("folder_labels", sa.Boolean, server_default="false", nullable=False),
        sa.Column("cancelled", sa.Boolean, server_default="false", nullable=False),
        sa.Column("created_at", MOMENT, server_default=sa.func.now(), nullable=False),
        sa.Column("unpacked_at", MOMENT),
        sa.Column("error", sa.Text),
        sa.ForeignKeyConstraint(["collection_id"], ["collections.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("uploads_collection_id_idx", "uploads", ["collection_id"])
    op.create_table(
        "verdicts",
        sa.Column("class_id", sa.BigInteger, nullable=False),
        sa.Column("content_id", sa.BigInteger, nullable=False),
        sa.Column("present", postgresql.ARRAY(sa.Integer()), nullable=False),
        sa.Column("absent", postgresql.ARRAY(sa.Integer()), nullable=False),
        sa.ForeignKeyConstraint(["class_id"], ["classes.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["content_id"], ["contents.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("class_id", "content_id"),
    )
    op.create_index("verdicts_content_id_idx", "verdicts", ["content_id"])
    op.create_table(
        "detectors",
        sa.Column("id", sa.BigInteger, sa.Identity(), nullable=False),
        sa.Column("run_key", sa.Text, nullable=False),
        sa.Column("output", sa.BigInteger, nullable=False),
        sa.Column("is_taught", sa.Boolean, server_default="false", nullable=False),
        sa.Column("original_id", sa.BigInteger),
        sa.Column("held_out", sa.LargeBinary),
        sa.ForeignKeyConstraint(["original_id"], ["detectors.id"]),
        sa.ForeignKeyConstraint(["run_key"], ["runs.key"]),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("run_key", "output"),
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.BigInteger, sa.Identity(), nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("payload", postgresql.JSONB(none_as_null=True), nullable=False),
        sa.Column("priority", sa.BigInteger, nullable=False),
        sa.Column("turn", sa.BigInteger, nullable=False),
        sa.Column("key", sa.Text),
        sa.Column("upload_id", sa.BigInteger),
        sa.Column("last", sa.Boolean, server_default="false", nullable=False),
        sa.Column("paused", sa.Boolean, server_default="false", nullable=False),
        sa.Column("attempts", sa.BigInteger, server_default="0", nullable=False),
        sa.Column("due_at", MOMENT, server_default=sa.func.now(), nullable=False),
        sa.Column("lease", sa.Uuid()),
        sa.Column("worker", sa.Text),
        sa.Column("error", sa.Text),
        sa.Column("created_at", MOMENT, server_default=sa.func.now(), nullable=False),
        sa.ForeignKeyConstraint(["upload_id"], ["uploads.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("key"),
    )
    op.create_index(
        "jobs_priority_turn_id_idx",
        "jobs",
        ["priority", "turn", "id"],
        postgresql_where=sa.text("NOT paused"),
    )
    op.create_index("jobs_upload_id_last_idx", "jobs", ["upload_id", "last"])
    op.create_table(
        "transfers",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("collection", sa.Text, nullable=False),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("folder_labels", sa.Boolean, nullable=False),
        sa.Column("size_bytes", sa.BigInteger, nullable=False),
        sa.Column("upload_id", sa.BigInteger),
        sa.Column("created_at", MOMENT, server_default=sa.func.now(), nullable=False),
        sa.ForeignKeyConstraint(["upload_id"], ["uploads.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("transfers_created_at_idx", "transfers", ["created_at"])
    op.create_index("transfers_upload_id_idx", "transfers", ["upload_id"])
    op.create_table(
        "upload_files",
        sa.Column("upload_id", sa.BigInteger, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("size_bytes", sa.BigInteger),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("message", sa.Text),
        sa.Column("indexed_s", sa.Double, server_default="0", nullable=False),
        sa.Column("body", sa.LargeBinary),
        sa.Column("content_id", sa.BigInteger),
        sa.Column("recording_id", sa.BigInteger),
        sa.ForeignKeyConstraint(["content_id"], ["contents.id"]),
        sa.ForeignKeyConstraint(["recording_id"], ["recordings.id"], ondelete="SET NULL"),
        sa.ForeignKeyConstraint(["upload_id"], ["uploads.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("upload_id", "position"),
    )
    op.create_index(
        "upload_files_content_id_idx",
        "upload_files",
        ["content_id"],
        postgresql_where=sa.text("content_id IS NOT NULL"),
    )
    op.create_index("upload_files_recording_id_idx", "upload_files", ["recording_id"])
    op.create_index(
        "upload_files_upload_id_position_idx",
        "upload_files",
        ["upload_id", "position"],
        postgresql_where=sa.text("state = 'failed'"),
    )
    op.create_index("upload_files_upload_id_state_idx", "upload_files", ["upload_id", "state"])
    op.create_table(
        "watched_folders",
        sa.Column("id", sa.BigInteger, sa.Identity(), nullable=False),
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("root", sa.Text, nullable=False),
        sa.Column("collection_id", sa.BigInteger, nullable=False),
        sa.Column("every_minutes", sa.BigInteger),
        sa.Column("folder_labels", sa.Boolean, nullable=False),
        sa.Column("scanned_at", MOMENT),
        sa.Column("error", sa.Text),
        sa.Column("upload_id", sa.BigInteger),
        sa.ForeignKeyConstraint(["collection_id"], ["collections.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["upload_id"], ["uploads.id"], ondelete="SET NULL"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("path"),
    )
    op.create_table(
        "events",
        sa.Column("content_id", sa.BigInteger, nullable=False),
        sa.Column("detector_id", sa.BigInteger, nullable=False),
        sa.Column("start_s", sa.Double, nullable=False),
        sa.Column("end_s", sa.Double, nullable=False),
        sa.Column("score", sa.SmallInteger, nullable=False),
        sa.ForeignKeyConstraint(["content_id"], ["contents.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["detector_id"], ["detectors.id"]),
        sa.PrimaryKeyConstraint("content_id", "detector_id", "start_s"),
    )
    op.create_index("events_detector_id_idx", "events", ["detector_id"])
    op.create_table(
        "model_classes",
        sa.Column("model_id", sa.BigInteger, nullable=False),
        sa.Column("class_id", sa.BigInteger, nullable=False),
        sa.Column("detector_id", sa.BigInteger, nullable=False),
        sa.Column("quality", postgresql.JSONB(none_as_null=True)),
        sa.Column("report", postgresql.JSONB(none_as_null=True)),
        sa.ForeignKeyConstraint(["class_id"], ["classes.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["detector_id"], ["detectors.id"]),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("model_id", "class_id"),
    )
    op.create_table(
        "tracks",
        sa.Column("content_id", sa.BigInteger, nullable=False),
        sa.Column("detector_id", sa.BigInteger, nullable=False),
        sa.Column("peak", sa.SmallInteger, nullable=False),
        sa.Column("scores", postgresql.ARRAY(sa.SmallInteger), nullable=False),
        sa.ForeignKeyConstraint(["content_id"], ["contents.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["detector_id"], ["detectors.id"]),
        sa.PrimaryKeyConstraint("content_id", "detector_id"),
    )
    op.create_index("tracks_detector_id_idx", "tracks", ["detector_id"])
    op.create_table(
        "watched_files",
        sa.Column("folder_id", sa.BigInteger, nullable=False),
        sa.Column("path", sa.LargeBinary, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("size_bytes", sa.BigInteger, nullable=False),
        sa.Column("modified_ns", sa.BigInteger, nullable=False),
        sa.Column("sha256", sa.Text),
        sa.Column("presence", sa.Text, nullable=False),
        sa.Column("pending", sa.Boolean, nullable=False),
        sa.Column("recording_id", sa.BigInteger),
        sa.ForeignKeyConstraint(["folder_id"], ["watched_folders.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["recording_id"], ["recordings.id"], ondelete="SET NULL"),
        sa.PrimaryKeyConstraint("folder_id", "path"),
    )
    op.create_index("watched_files_recording_id_idx", "watched_files", ["recording_id"])
    op.create_index("watched_files_sha256_idx", "watched_files", ["sha256"])
