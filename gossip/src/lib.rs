//! Who is up, and at what address.
