//! Tokens, virtual nodes and placement.
