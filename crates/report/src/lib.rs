//! Saved results to one HTML file. This crate is a part of `chainsim`, whose `Report` is its
//! public face; it may change in any release.
//!
//! The Rust half reads the tables as streams and keeps a bounded part of them. The scripts in
//! `page` draw that.

mod blocks;
mod files;
mod run;
mod sweep;
mod thinning;

use std::path::Path;

use chainsim_settings::{Error, Result};
use serde_json::{Value as Json, json};

/// How every report starts.
pub const OPENING: &str = "<!DOCTYPE html>\n<!-- A chainsim report -->\n";

/// The file that lists what chainsim wrote in a folder.
pub const INVENTORY: &str = "files.json";

macro_rules! page {
    ($($name:literal),*) => { concat!($(include_str!(concat!("../page/", $name))),*) };
}

/// What the page needs of a folder of a run, a sweep or a threshold.
pub fn read(folder: &Path) -> Result<Json> {
    let holds = |name| folder.join(name).is_file();
    files::check_lengths(folder)?;
    if !folder.is_dir() {
        Err(Error::new(format!("there is no folder {}", folder.display())))
    } else if holds("summary.json") {
        run::read(folder)
    } else if holds("sweep.json") || holds("threshold.json") {
        sweep::read(folder)
    } else if holds("scene.json") {
        Err(files::damaged(&folder.join("summary.json"), "it is missing"))
    } else {
        Err(Error::new(format!(
            "{} is not a results folder of chainsim: it has no summary.json, sweep.json or threshold.json",
            folder.display()
        )))
    }
}

/// The part of what was [`read`] that comes from the blocks, for another run.
pub fn read_blocks(folder: &Path, run: u32) -> Result<Json> {
    run::blocks(folder, run, &files::versioned(&folder.join("summary.json"))?)
}

/// The page for what was [`read`]: of one folder, or a comparison. `meanings` defines figures.
pub fn page(folders: &[Json], meanings: &Json) -> String {
    // With no `<` in it, no user's text can end the script or open a comment.
    let data =
        json!({"folders": folders, "meanings": meanings}).to_string().replace('<', "\\u003c");
    [
        OPENING,
        page!("head.html"),
        "<style>\n",
        page!("style.css"),
        "</style>\n<body>\n<noscript>This report draws its charts with JavaScript.</noscript>\n",
        "<script type=\"application/json\" id=\"data\">",
        &data,
        "</script>\n<script>",
        include_str!(concat!(env!("OUT_DIR"), "/plotly.js")),
        "</script>\n<script>\n\"use strict\";\n",
        page!(
            "text.js",
            "chart.js",
            "series.js",
            "overview.js",
            "nodes.js",
            "tree.js",
            "steps.js",
            "dag.js",
            "families.js",
            "sweep.js",
            "compare.js",
            "main.js"
        ),
        "</script>\n</body>\n</html>\n",
    ]
    .into_iter()
    .collect()
}
