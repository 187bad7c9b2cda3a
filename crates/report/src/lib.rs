//! Saved results to one HTML file. This crate is a part of `chainsim`, whose `Report` is its
//! public face; it may change in any release.
//!
//! The Rust half reads the tables as streams and keeps a bounded part of them. The scripts in
//! `page` draw that; those outside `page/view` need no browser.

mod blocks;
mod checksum;
mod files;
mod fitting;
mod run;
mod settings;
mod sweep;
mod thinning;

use std::path::Path;

use chainsim_settings::{Error, Result};
use serde_json::{Value as Json, json};

pub use checksum::Checksum;
pub use settings::{Settings, settings_of};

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
    let mut folders = folders.to_vec();
    let count = folders.len();
    folders.iter_mut().for_each(|folder| fitting::fit(folder, count));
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
        "</script>\n<script>const DATA = JSON.parse(document.getElementById(\"data\").textContent);</script>\n",
        "<script id=\"charts\">\n\"use strict\";\n",
        page!("format.js", "names.js", "choices.js"),
        page!("charts/theme.js", "charts/traces.js", "charts/figure.js", "charts/series.js"),
        page!("charts/delays.js", "charts/nodes.js", "charts/intervals.js", "charts/tree.js"),
        page!("charts/steps.js", "charts/sequence.js", "charts/faults.js", "charts/replay.js"),
        page!("charts/dag.js", "charts/policy.js", "charts/leios.js"),
        page!("charts/curves.js", "charts/heatmap.js", "charts/threshold.js"),
        page!("reports/families.js", "reports/answer.js", "reports/run.js", "reports/grid.js"),
        page!("reports/ranking.js", "reports/sweep.js", "reports/settings.js"),
        page!("reports/compare-runs.js", "reports/compare-sweeps.js", "reports/page.js"),
        "</script>\n<script>\n\"use strict\";\n",
        page!("view/dom.js", "view/address.js", "view/controls.js", "view/frame.js"),
        page!("view/opening.js", "view/main.js"),
        "</script>\n</body>\n</html>\n",
    ]
    .into_iter()
    .collect()
}
