"""Runs on the connection that `Database.migrate` holds, inside its transaction."""

from alembic import context

from sceneseek.catalog.tables import schema

context.configure(connection=context.config.attributes["connection"], target_metadata=schema)
context.run_migrations()
