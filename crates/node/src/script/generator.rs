//! Makes scenario files in SymBChainSim's form, with the laws of its generator.

use chainsim_engine::{Rng, Seed, Span};
use serde_json::{Value as Json, json};

/// Normal laws, as a mean and a deviation. One of each list is drawn.
const INTERVAL_SECS: (f64, f64) = (300.0, 20.0);
const MEGABYTES_A_SECOND: [(f64, f64); 3] = [(10.0, 0.1), (5.0, 0.1), (2.5, 0.1)];
const OUTAGE_SECS: [(f64, f64); 3] = [(20.0, 5.0), (60.0, 10.0), (120.0, 20.0)];
const TXS_A_SECOND: [(f64, f64); 3] = [(50.0, 10.0), (100.0, 20.0), (100.0, 50.0)];
const LEAST_MEGABYTES_A_SECOND: f64 = 2.0;
const TX_BYTES: (f64, f64) = (8.0, 20.5);

fn draw(laws: &[(f64, f64)], rng: &mut Rng) -> f64 {
    let (mean, sd) = laws[rng.below(laws.len() as u64) as usize];
    (mean + sd * rng.normal()).max(0.0)
}

fn between((low, high): (f64, f64), rng: &mut Rng) -> f64 {
    ((low + (high - low) * rng.unit()) * 1e6).floor() / 1e6
}

/// Bandwidths, crashes and transactions for that many nodes, in intervals of about five minutes.
/// No more nodes crash than a protocol tolerates.
pub fn generate_conditions(nodes: std::num::NonZero<u32>, duration: Span, seed: u64) -> Json {
    let (nodes, duration, rng) =
        (nodes.get(), duration.secs(), &mut Seed::new(seed, 0).stream("conditions", 0));
    let mut faulty: Vec<u32> = (0..nodes).collect();
    rng.shuffle(&mut faulty);
    faulty.truncate((nodes as usize - 1) / 3);
    let (mut intervals, mut start, mut next_id) = (serde_json::Map::new(), 0.0, 0u64);
    while start < duration {
        let end = duration.min(start + draw(&[INTERVAL_SECS], rng).round().max(1.0));
        let network: Vec<_> = (0..nodes)
            .map(|node| (node, draw(&MEGABYTES_A_SECOND, rng).max(LEAST_MEGABYTES_A_SECOND)))
            .collect();
        let mut outage = |&node| {
            rng.chance(0.5).then(|| (node, between((start, end), rng), draw(&OUTAGE_SECS, rng)))
        };
        let faults: Vec<_> = faulty.iter().filter_map(&mut outage).collect();
        let count = (draw(&TXS_A_SECOND, rng) * (end - start)) as u64;
        let mut times: Vec<f64> = (0..count).map(|_| between((start, end), rng)).collect();
        times.sort_by(f64::total_cmp);
        let txs: Vec<_> = (next_id..)
            .zip(times)
            .map(|(id, time)| (rng.below(nodes.into()), id, time, between(TX_BYTES, rng)))
            .collect();
        let interval = json!({"start": start, "end": end, "network": network, "faults": faults, "transactions": txs});
        intervals.insert((intervals.len() + 1).to_string(), interval);
        (start, next_id) = (end, next_id + count);
    }
    json!({"set_up": {"num_nodes": nodes, "duration": duration}, "intervals": intervals})
}
