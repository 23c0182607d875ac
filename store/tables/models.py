"""Classes, and the models that score them: `ml.spec`, as rows."""

from datetime import datetime
from typing import Any, Literal

from sqlalchemy import CheckConstraint, ForeignKey, Text, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from earmark.store.tables.base import Base, Id, Now

Origin = Literal["starter", "training", "import"]


class SoundClass(Base):
    __tablename__ = "classes"

    id: Mapped[Id]
    name: Mapped[str]
    key: Mapped[str] = mapped_column(unique=True)  # `classes.fold(name)`
    description: Mapped[str] = mapped_column(server_default="")
    aliases: Mapped[list[str]] = mapped_column(server_default="{}")
    # Its name in the starter model and the rehearsal examples, which renaming leaves alone.
    starter_name: Mapped[str | None] = mapped_column(unique=True)
    # The fingerprint of its labels when it was last trained, whether or not that was promoted.
    trained_on: Mapped[str | None]


class Encoder(Base):
    __tablename__ = "encoders"

    key: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    size: Mapped[int]


class Run(Base):
    __tablename__ = "runs"

    key: Mapped[str] = mapped_column(primary_key=True)
    encoder_key: Mapped[str] = mapped_column(ForeignKey("encoders.key"))

    encoder: Mapped[Encoder] = relationship(lazy="joined", innerjoin=True)


class Detector(Base):
    """Never changes, so that every model that uses it shares its scores."""

    __tablename__ = "detectors"
    __table_args__ = (UniqueConstraint("run_key", "output"),)

    id: Mapped[Id]
    run_key: Mapped[str] = mapped_column(ForeignKey("runs.key"))
    output: Mapped[int]
    # A training makes one from labels alone, or else corrects an original with them.
    is_taught: Mapped[bool] = mapped_column(server_default="false")
    original_id: Mapped[int | None] = mapped_column(ForeignKey("detectors.id"))
    # What it scored its labelled segments while they were held out: `evidence.remember`.
    held_out: Mapped[bytes | None] = mapped_column(deferred=True)

    run: Mapped[Run] = relationship(lazy="joined", innerjoin=True)


class Model(Base):
    __tablename__ = "models"

    id: Mapped[Id]
    # The SHA-256 of the description that it was installed from; empty for a training's.
    fingerprint: Mapped[str] = mapped_column(index=True)
    origin: Mapped[Origin] = mapped_column(Text)
    note: Mapped[str] = mapped_column(server_default="")
    error: Mapped[str | None]  # why it could not be activated
    created_at: Mapped[Now]
    activated_at: Mapped[datetime | None]


class ModelClass(Base):
    """The detector that a model uses for a class, and how good it was found to be."""

    __tablename__ = "model_classes"

    model_id: Mapped[int] = mapped_column(
        ForeignKey("models.id", ondelete="CASCADE"), primary_key=True
    )
    class_id: Mapped[int] = mapped_column(
        ForeignKey("classes.id", ondelete="CASCADE"), primary_key=True
    )
    detector_id: Mapped[int] = mapped_column(ForeignKey("detectors.id"))
    quality: Mapped[dict[str, Any] | None]
    report: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)  # a `ClassReport`

    sound_class: Mapped[SoundClass] = relationship(lazy="joined", innerjoin=True)
    detector: Mapped[Detector] = relationship(lazy="joined", innerjoin=True)


class ActiveModel(Base):
    """The one pointer to the model that search answers from."""

    __tablename__ = "active_model"
    __table_args__ = (CheckConstraint("one", name="one"),)

    one: Mapped[bool] = mapped_column(primary_key=True, server_default="true")
    model_id: Mapped[int] = mapped_column(ForeignKey("models.id"))
    # The model that becomes active once the archive is rescored, and how many contents that is.
    wanted_id: Mapped[int | None] = mapped_column(ForeignKey("models.id"))
    wanted_contents: Mapped[int] = mapped_column(server_default="0")
