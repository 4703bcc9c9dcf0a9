//! What one node does when asked.
