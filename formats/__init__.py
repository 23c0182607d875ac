"""Archives, label files, manifests and exports, read and written as plain values."""
