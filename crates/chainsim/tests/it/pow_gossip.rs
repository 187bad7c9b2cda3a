//! Blocks that hop from peer to peer.

use chainsim::pow::Event;

use crate::*;

#[test]
#[ignore = "needs ../shared"]
fn propagation_agrees_with_simblock() {
    let gossip = example_with_data("gossip");
    for (case, runs) in reference("pow")["simblock_gossip"].as_array().unwrap().iter().zip([8, 40])
    {
        let (nodes, their_runs) =
            (case["parameters"]["nodes"].to_string(), case["parameters"]["runs"].as_f64().unwrap());
        let summary = run(&with(
            gossip.clone(),
            &[("nodes.miners.count", &nodes), ("runs", &runs.to_string())],
        ));
        for (figure, expected) in case["results"].as_object().unwrap() {
            let error = expected["sd"].as_f64().unwrap() / their_runs.sqrt();
            assert_agrees(
                &summary.metrics[figure],
                runs,
                expected["mean"].as_f64().unwrap(),
                error,
            );
        }
    }
}

/// The milliseconds from the making of the first block until each other node has it.
fn arrivals(network: &str, timeline: &str) -> Vec<f64> {
    let scenario = scenario(&format!(
        "{{stop: {{time: 19s}}, nodes: {{a: {{}}, b: {{count: 2, stake: 0}}}}, network: {network}, timeline: [{timeline}],
          protocol: {{pow: {{leader: rotation, block-interval: 10s, block-size: 100 kB}}}}}}"
    ));
    let events = study(&scenario).events::<Event>(0, &["BlockReceived"]).unwrap();
    events.iter().map(|(time, _)| (time.nanos() - 10_000_000_000) as f64 / 1e6).collect()
}

#[test]
fn arrivals_equal_hand_worked_ones() {
    let links =
        |rest: &str| format!("{{topology: complete, latency: 50ms, bandwidth: 1 MB/s, {rest}}}");
    // An announcement and a request of 8 bytes each, then the block.
    assert_eq!(arrivals(&links(""), ""), [250.016; 2]);
    // Each small message takes 60 ms, and the second transfer waits for the first.
    let serial = "links: {serial: {jitter: 0s}}";
    assert_eq!(arrivals(&links(serial), ""), [120.0 + 152.0, 120.0 + 2.0 * 152.0]);
    let compact = |failure| {
        links(&format!(
            "{serial}, compact-blocks: {{share: 1, steady-share: 1, steady-failure: {failure}}}"
        ))
    };
    assert_eq!(arrivals(&compact(0), ""), [120.0 + 70.0, 120.0 + 2.0 * 70.0]);
    // The missing per cent takes 53 ms. The first node's request for it comes during the other's transfer.
    assert_eq!(arrivals(&compact(1), ""), [260.0 + 53.0, 260.0 + 60.0 + 53.0]);
    // The block goes round.
    assert_eq!(
        arrivals(&links(""), "{at: 0s, drop: {kind: block, from: a, to: b-1}}"),
        [250.016, 500.032]
    );
    assert_eq!(arrivals(&links(""), "{at: 0s, drop: {kind: transaction}}"), [250.016; 2]);
}

#[test]
fn a_share_of_the_messages_is_dropped() {
    let scenario = scenario(
        "{stop: {blocks: 10001}, nodes: {a: {}, b: {hash-power: 0}}, protocol: {pow: {missing-parent: pull}},
          timeline: [{at: 0s, drop: {kind: block, share: 30%}}]}",
    );
    let received = study(&scenario).events::<Event>(0, &["BlockReceived"]).unwrap().len() as f64;
    assert!((received - 7000.0).abs() < 4.0 * 2100f64.sqrt(), "{received}");
}

#[test]
fn nodes_catch_up_after_a_partition_and_a_crash() {
    for network in ["{preset: simblock}", "{topology: small-world}"] {
        let scenario = scenario(&format!(
            "{{stop: {{time: 3570s}}, nodes: 40, network: {network}, protocol: {{pow: {{leader: stake, block-interval: 1min}}}},
              timeline: [{{at: 5min, partition: [[{{region: europe}}]]}}, {{at: 10min, crash: node-7}},
                         {{at: 3510s, heal: all}}, {{at: 3550s, recover: node-7}}]}}"
        ));
        let mut tips = std::collections::HashMap::new();
        for (_, event) in study(&scenario).events(0, &[]).unwrap() {
            if let Event::TipChanged { node, height, .. }
            | Event::BlockMined { miner: node, height, .. } = event
            {
                tips.insert(node, height);
            }
        }
        let summary = run(&scenario);
        assert!(mean(&summary, "deepest_reorg") > 5.0);
        assert!(
            tips.len() == 40
                && tips.values().all(|&height| height as f64 == mean(&summary, "main_blocks")),
            "{tips:?}"
        );
    }
}

#[test]
#[ignore = "needs ../shared"]
fn bitcoin_runs_on_cardanos_topology() {
    let data = outside_data();
    let nodes = data.join("leios/topology-v3.yaml");
    let summary =
        run(&scenario(&format!("{{stop: {{blocks: 300}}, nodes: {nodes:?}, protocol: pow}}")));
    assert_eq!(
        summary.nodes.values().filter(|node| node["hash_share"].mean > Some(0.0)).count(),
        22
    );
    assert!((0.01..2.0).contains(&mean(&summary, "propagation_p90_s")));
}

fn with_regions(regions: &str, latency: &str, more: &str) -> Result<Summary, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("regions.csv"), regions).unwrap();
    std::fs::write(folder.path().join("latency.csv"), latency).unwrap();
    let text = format!(
        "{{stop: {{blocks: 5}}, nodes: 30, protocol: pow, network: {{regions: {{file: regions.csv, latency-file: latency.csv, {more}}}}}}}"
    );
    std::fs::write(folder.path().join("s.yaml"), text).unwrap();
    let study = Study::new(&Scenario::load(folder.path().join("s.yaml")).unwrap());
    study.map(|study| study.run().unwrap().summary).map_err(|error| error.to_string())
}

#[test]
fn region_tables_are_read_as_people_save_them() {
    const REGIONS: &str = "region,share,download_bps,upload_bps\nnorth,0.25,8000000,4000000\nsouth,0.75,16000000,2500000\n";
    const LATENCY: &str = "from,north,south\nnorth,10,80.5\nsouth,90,20\n";
    let clean = with_regions(REGIONS, LATENCY, "").unwrap();
    let regions = "\u{feff}Our regions\r\n\r\nUpload;Year;Region;Download Mbps;Share\r\n4 Mb/s;2019;North;8;25%\r\n2,5 Mb/s;2019;South;16;75%\r\n1 Mb/s;2015;North;1;1%\r\n";
    let latency = "Latency in ms\n\tSouth\tNorth\n\nSouth\t20\t90\nNorth\t80,5\t10\n";
    assert_eq!(with_regions(regions, latency, "year: 2019"), Ok(clean));
    for (regions, latency, cause) in [
        (regions, LATENCY, "regions.csv:3: this table has the years 2015, 2019"),
        (&REGIONS.replace("_bps", ""), LATENCY, "regions.csv:2: `8000000` may be bits or bytes"),
        (
            &REGIONS.replace("south", "North"),
            LATENCY,
            "regions.csv:3: each region needs a name of its own",
        ),
        (REGIONS, &LATENCY.replace("south,90,20\n", ""), "`south` has no row"),
        (REGIONS, &LATENCY.replace("\nsouth", "\nsuoth"), "latency.csv:3: unknown region `suoth`"),
        (REGIONS, &LATENCY.replace("90", "-90"), "is negative"),
    ] {
        let error = with_regions(regions, latency, "").unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
