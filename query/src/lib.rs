//! Runs a plan: binding, paging, selectors and system tables.
