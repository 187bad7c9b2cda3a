//! Wrong numbers that Leios could give, each with its right value.
