"""From recordings to tables on disk. The only importer of scorefeatures."""
