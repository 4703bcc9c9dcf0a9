//! Snapshots of a cluster, in a directory or in S3, and restoring them.
