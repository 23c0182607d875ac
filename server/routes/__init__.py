"""The routes, one module for each topic. The app finds every module here."""
