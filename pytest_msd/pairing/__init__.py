"""Keys, replicates and groups: tables in, paired points out."""
