//! Wrong numbers that vote-based runs could give, each with its right value.
