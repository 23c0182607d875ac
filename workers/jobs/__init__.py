"""The kinds of job, one module for each topic. A worker finds every module here."""
