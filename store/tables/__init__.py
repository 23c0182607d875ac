"""The tables, one module for each topic. Importing this registers all of them."""

from earmark.store.discovery import import_all

import_all(__name__)
