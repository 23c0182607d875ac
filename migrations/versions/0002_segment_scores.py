"""The views for SQL clients: the active model's scores, and what labels decide, by segment."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.execute("""
        CREATE VIEW segment_scores AS
        SELECT recordings.id AS recording_id,
               classes.name AS class,
               (segment.number - 1) * 2.5::float8 AS start_s,
               least((segment.number + 1) * 2.5::float8, contents.duration_s) AS end_s,
               segment.score / 10000::float8 AS score
        FROM active_model
        JOIN model_classes USING (model_id)
        JOIN classes ON classes.id = model_classes.class_id
        JOIN tracks USING (detector_id)
        JOIN contents ON contents.id = tracks.content_id
        JOIN recordings ON recordings.content_id = tracks.content_id
        CROSS JOIN unnest(tracks.scores) WITH ORDINALITY AS segment (score, number)
    """)
    op.execute("""
        CREATE VIEW segment_labels AS
        SELECT recordings.id AS recording_id,
               classes.name AS class,
               segment.number * 2.5::float8 AS start_s,
               least((segment.number + 2) * 2.5::float8, contents.duration_s) AS end_s,
               segment.place <= cardinality(verdicts.present) AS present
        FROM verdicts
        JOIN classes ON classes.id = verdicts.class_id
        JOIN contents ON contents.id = verdicts.content_id
        JOIN recordings ON recordings.content_id = verdicts.content_id
        CROSS JOIN unnest(verdicts.present || verdicts.absent)
            WITH ORDINALITY AS segment (number, place)
    """)


def downgrade() -> None:
    op.execute("DROP VIEW segment_labels, segment_scores")
