//! Assembles a node, with its doors.
