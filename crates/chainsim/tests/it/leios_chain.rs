//! The chain of Praos, and what `sim-rs-quirks` changes.
