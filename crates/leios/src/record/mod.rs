//! Turns what nodes report into figures, findings and events.
