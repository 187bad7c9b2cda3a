//! `chainsim topology`: a generated topology, as a file.

use chainsim::Error;
use chainsim_network::Topology;
use chainsim_settings::{self as settings, Place, Value};
use clap::Args;
use serde_json::json;

use crate::saving::Destination;

#[derive(Args)]
pub(crate) struct TopologyArguments {
    /// complete, random-regular, small-world or world
    kind: String,
    /// How many nodes
    #[arg(long, value_name = "N")]
    nodes: u32,
    /// A setting of the kind, as in degree=12
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    set: Vec<(String, String)>,
    /// Of a link, one way: a time such as 50ms, or a distribution [default: by distance]
    #[arg(long, value_name = "TIME")]
    latency: Option<String>,
    /// Of every link, in each direction [default: 100Mb/s]
    #[arg(long, value_name = "RATE")]
    bandwidth: Option<String>,
    /// Of every node [default: 4]
    #[arg(long, value_name = "N")]
    cores: Option<String>,
    /// Picks the graph [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<String>,
    #[command(flatten)]
    destination: Destination,
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE, such as degree=12")?;
    Ok((key.trim().to_owned(), value.to_owned()))
}

impl TopologyArguments {
    pub(crate) fn execute(&self) -> Result<(), Error> {
        let (topology, _) = Topology::from_scenario(&self.sections()?)?;
        self.destination.write(|out| topology.write(out))
    }

    /// The sections of a scenario that describes the same topology.
    fn sections(&self) -> settings::Result<Value> {
        let text = json!({"nodes": self.nodes, "network": {"topology": {&self.kind: {}}}});
        let source = Place::text("the command line");
        let mut tree = Value::from_yaml(&text.to_string(), &source)?.without_positions();
        let of_kind = |key: &str| format!("network.topology.{}.{key}", self.kind);
        for (key, value) in &self.set {
            tree.set_text(&of_kind(key), value, format!("--set {key}={value}"))?;
        }
        for (flag, path, value) in [
            ("latency", "network.latency", &self.latency),
            ("bandwidth", "network.bandwidth", &self.bandwidth),
            ("cores", "network.cores", &self.cores),
            ("seed", &of_kind("seed"), &self.seed),
        ] {
            if let Some(value) = value {
                tree.set_text(path, value, format!("--{flag} {value}"))?;
            }
        }
        Ok(tree)
    }
}
