//! One request across its replicas.
