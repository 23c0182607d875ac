"""Alembic's entry point. `upgrade.configuration` hands it an open connection."""

from alembic import context

from earmark.store.tables.base import Base

context.configure(context.config.attributes["connection"], target_metadata=Base.metadata)
context.run_migrations()
