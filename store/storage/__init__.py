"""The file store, in a folder or a bucket, and the originals and features that it holds."""
