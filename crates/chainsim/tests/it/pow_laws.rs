//! Wrong numbers that chains which fork could give, each with its right value.
