//! The rules of real chains, against separate models of them.
