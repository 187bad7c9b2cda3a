use std::path::Path;

use chainsim_node::engine::{Span, Time};
use chainsim_node::model::{Assignment, Roster};
use chainsim_node::network::Site;
use chainsim_node::settings::{Place, Result, Value};

use super::resolve::resolve;
use super::*;

fn sites(stakes: &[u64]) -> Vec<Site> {
    let site = |&stake| {
        let mut site = Site::default();
        (site.stake, site.tx_weight) = (stake, 1);
        site
    };
    stakes.iter().map(site).collect()
}

/// Reads `own` keys, which start on line 4, over files called `0.yaml`, `1.yaml` and so on.
fn read_on(sites: &[Site], files: &[&str], own: &str) -> Result<Resolved> {
    let folder = tempfile::tempdir().unwrap();
    let write = |(index, text)| {
        let name = format!("{index}.yaml");
        std::fs::write(folder.path().join(&name), text).unwrap();
        name
    };
    let mut paths: Vec<_> = files.iter().enumerate().map(write).collect();
    std::fs::write(folder.path().join("linear.yaml"), "leios-variant: linear").unwrap();
    paths.insert(0, "linear.yaml".into());
    let own = own.replace('\n', "\n    ");
    let text = format!("protocol:\n  leios:\n    parameter-files: {paths:?}\n    {own}");
    let tree = Value::from_yaml(&text, &Place::file(&folder.path().join("s.yaml")))?;
    resolve(layers::read(&tree)?, &tree, sites, &roster(sites))
}

fn roster(sites: &[Site]) -> Roster {
    let mut roster = Roster::default();
    (0..sites.len()).for_each(|node| _ = roster.add_node(&format!("n{node}")));
    roster.set_stakes(sites.iter().map(|site| site.stake).collect());
    roster
}

fn read(files: &[&str], own: &str) -> Resolved {
    read_on(&sites(&[1, 0]), files, own).unwrap_or_else(|error| panic!("{error}"))
}

fn parameters(own: &str) -> Parameters {
    read(&[], own).parameters
}

#[track_caller]
fn assert_refused(result: Result<Resolved>, parts: &[&str]) {
    let error = result.err().expect("it is refused").to_string();
    assert!(parts.iter().all(|part| error.contains(part)), "{error} lacks {parts:?}");
}

const OLD_VOTES: &str = "vote-generation-probability: 600\nvote-threshold: 450
vote-bundle-size-bytes-per-eb: 164\nvote-generation-cpu-time-ms-constant: 0.28
vote-validation-cpu-time-ms: 2.9";

#[test]
fn the_defaults_blend_votes_and_round_a_cost_once() {
    let Resolved { parameters: p, notices, .. } =
        read(&["", "eb-body-validation-cpu-time-ms-per-byte: 2.151e-05"], "");
    assert!(matches!(&notices[..], [only] if only.ends_with("0.yaml sets nothing")), "{notices:?}");
    assert_eq!((p.seed, p.grain, p.tx.stop), (None, Span::NANOSECOND, Time::NEVER));
    assert_eq!((p.vote.committee, p.vote.quorum), (Committee::Lottery { seats: 500.0 }, 300));
    assert_eq!(p.vote.bundle_bytes, Size { constant: 0, each: 105 });
    assert_eq!((p.vote.generation.constant.nanos(), p.vote.validation.nanos()), (164_000, 816_000));
    assert_eq!(p.eb.body_validation.of(1_000_000).nanos(), 50_000_000 + 21_510_000);
    let theirs =
        parameters("eb-body-validation-cpu-time-ms-per-byte: 2.151e-05\nsim-rs-quirks: true");
    assert_eq!(theirs.eb.body_validation.of(1_000_000).nanos(), 50_000_000 + 22_000_000);
}

#[test]
fn layers_merge_key_by_key() {
    let constant = "seed: 3\ntx-generation-distribution: {distribution: constant, value: 7.5}";
    assert_eq!(read(&[constant], "").parameters.tx.load.gap_ms(), Some(Law::Constant(7.5)));
    let p = read(
        &[constant, "tx-generation-distribution: {distribution: exp, lambda: 4}\nseed: 4"],
        "tx-size-bytes-distribution: {distribution: exp, lambda: 0.5}\npersistent-voters: 20",
    )
    .parameters;
    assert_eq!(p.tx.load.gap_ms(), Some(Law::Exponential { mean: 250.0 }));
    assert_eq!(p.tx.bytes, Law::Exponential { mean: 2.0 });
    assert_eq!((p.seed, p.vote.quorum), (Some(4), 72));
}

#[test]
fn the_resolved_section_reads_back_the_same() {
    let own = "tx-load: 0.2 MB/s\ntx-start-time: 60.5\nvote-threshold: 400\nrb-head-size-bytes: 100
tx-generation-distribution: {scale: null}";
    let first = read(&[OLD_VOTES, "engine: actor\nsurprise: 1"], own);
    let text = serde_json::json!({"protocol": {"leios": first.section}}).to_string();
    let tree = Value::from_yaml(&text, &Place::text("resolved")).unwrap();
    let second =
        resolve(layers::read(&tree).unwrap(), &tree, &sites(&[1, 0]), &roster(&sites(&[1, 0])))
            .unwrap();
    assert_eq!(format!("{:?}", first.parameters), format!("{:?}", second.parameters));
    assert_eq!((first.section, second.notices), (second.section, Vec::new()));
    assert_eq!(second.parameters.vote.quorum, 400);
}

#[test]
fn an_unknown_key_is_a_warning_in_a_file_and_an_error_in_the_scenario() {
    let file = "engine: actor\nrb-head-size-byte: 1\ntx-size-bytes-distribution: {sigm: 1}";
    let notices = read(&[file], "").notices;
    assert_eq!(notices.len(), 2);
    assert!(notices[0].starts_with("warning: ") && notices[1].ends_with("mean `sigma`?"));
    assert!(notices[0].ends_with(
        "0.yaml:2:1: unknown key `rb-head-size-byte` is ignored; did you mean `rb-head-size-bytes`?"
    ));
    assert_refused(read_on(&sites(&[1]), &[], "tx-lod: 1"), &["s.yaml:4:5", "`tx-load`?"]);
}

#[test]
fn old_vote_keys_keep_their_committee() {
    let Resolved { parameters: Parameters { vote, .. }, notices, .. } = read(&[OLD_VOTES], "");
    assert_eq!((vote.committee, vote.quorum), (Committee::Lottery { seats: 600.0 }, 450));
    assert_eq!((vote.bundle_bytes.each, vote.generation.constant.nanos()), (164, 280_000));
    assert_eq!(vote.validation.nanos(), 2_900_000);
    assert!(notices.len() == 1 && notices[0].contains("vote-threshold: 450"));
    assert_eq!(read(&[OLD_VOTES], "quorum-weight-fraction: 0.5").parameters.vote.quorum, 300);
    let both = read(&["vote-threshold: 1\nquorum-weight-fraction: 0.5"], "");
    assert_eq!((both.parameters.vote.quorum, both.notices.len()), (250, 0));
}

#[test]
fn quorums_have_no_rounding_error() {
    let own = "persistent-voters: 100\nnon-persistent-voters: 0\nquorum-weight-fraction: 0.07";
    assert_eq!(parameters(own).vote.quorum, 7);
    for threshold in 0..=41 {
        let own = format!("vote-generation-probability: 41\nvote-threshold: {threshold}");
        assert_eq!(parameters(&own).vote.quorum, threshold);
    }
}

#[test]
fn fixed_committees_weigh_nodes_or_the_largest_stakes() {
    let fifth = u64::MAX / 5;
    let sites = sites(&[fifth, 0, 2 * fifth, fifth, fifth]);
    let vote = |own| read_on(&sites, &[], own).unwrap().parameters.vote;
    let top = vote(
        "committee-selection-algorithm: top-stake-fraction\ncommittee-stake-fraction-threshold: 0.8",
    );
    assert_eq!(top.committee, Committee::Fixed(vec![fifth, 0, 2 * fifth, fifth, 0]));
    assert_eq!((top.quorum, top.bundle_bytes.each), (3 * fifth, 90));
    let all = vote("committee-selection-algorithm: everyone");
    assert_eq!((all.committee, all.quorum), (Committee::Fixed(vec![1; 5]), 3));
}

#[test]
fn a_load_scales_the_gap() {
    let sizes = "tx-size-bytes-distribution: {distribution: constant, value: 1500}";
    let gap = |own| read(&[sizes], own).parameters.tx.load.gap_ms();
    let constant =
        "tx-load: 0.2 MB/s\ntx-generation-distribution: {distribution: constant, value: 9}";
    assert_eq!(gap(constant), Some(Law::Constant(7.5)));
    assert_eq!(gap("tx-load: 0"), None);
    let capped = gap("tx-load: 1 kB/s\ntx-max-size-bytes: 500");
    assert!(matches!(capped, Some(Law::Exponential { mean }) if (mean - 500.0).abs() < 1e-9));
}

#[test]
fn capped_means_agree_with_draws() {
    let mut rng = chainsim_node::engine::Seed::new(1, 0).stream("test", 0);
    for law in [
        Law::Exponential { mean: 900.0 },
        Law::Normal { mean: 300.0, sd: 800.0 },
        Law::LogNormal { mu: 6.833, sigma: 1.127 },
    ] {
        let sum: u64 = (0..400_000).map(|_| (law.sample(&mut rng) as u64).min(2000)).sum();
        let ratio = sum as f64 / 400_000.0 / law.whole_mean_up_to(2000);
        assert!((ratio - 1.0).abs() < 0.006, "{law:?}: {ratio}");
        assert!((law.scaled(3.0).mean_up_to(1e14) / law.mean_up_to(1e14) - 3.0).abs() < 1e-9);
    }
}

#[test]
fn the_timeline_changes_the_gap() {
    let tx = parameters(
        "tx-load: 0\ntx-size-bytes-distribution: {distribution: constant, value: 1000}
tx-generation-distribution: {distribution: constant, value: 9}",
    )
    .tx;
    let gap_after = |entries: &[&[(&'static str, &str)]]| -> Result<Option<Law>> {
        let mut load = tx.load;
        for entry in entries {
            let assign = |&(pattern, text)| {
                let value = Value::from_yaml(text, &Place::text("timeline")).unwrap();
                Assignment { pattern, name: String::new(), value }
            };
            load.apply(tx.load_changes(&entry.iter().map(assign).collect::<Vec<_>>())?.into_iter());
        }
        Ok(load.gap_ms())
    };
    let change = |pattern, text| gap_after(&[&[(pattern, text)]]);
    let (load, gap) = ("protocol.leios.tx-load", "protocol.leios.tx-generation-distribution");
    assert_eq!(change(load, "100 kB/s"), Ok(Some(Law::Constant(10.0))));
    assert_eq!(change(load, "null"), Ok(Some(Law::Constant(9.0))));
    assert_eq!(change(gap, "{value: 4}"), Ok(Some(Law::Constant(4.0))));
    assert_eq!(change(gap, "{value: 9}"), Ok(None));
    let (random, mean) =
        ((gap, "{distribution: exp, lambda: 2}"), |mean| Law::Exponential { mean });
    assert_eq!(gap_after(&[&[random], &[(load, "null")]]), Ok(Some(mean(500.0))));
    assert_eq!(gap_after(&[&[(load, "4 kB/s"), random]]), Ok(Some(mean(250.0))));
    assert!(change(gap, "{value: 0}").unwrap_err().to_string().contains("under a microsecond"));
}

#[test]
fn a_threshold_counts_seats_nodes_or_members() {
    let sites = sites(&[50, 0, 30, 15, 5]);
    let top = "committee-selection-algorithm: top-stake-fraction
committee-stake-fraction-threshold: 0.55";
    let everyone = "committee-selection-algorithm: everyone";
    let vote = |files: &[&str], own| read_on(&sites, files, own).unwrap().parameters.vote;
    let counted = vote(&[top], "vote-threshold: 2");
    assert_eq!((counted.committee, counted.quorum), (Committee::Fixed(vec![1, 0, 1, 0, 0]), 2));
    let weighed = vote(&[top, "vote-threshold: 2"], "quorum-weight-fraction: 0.5");
    assert_eq!((weighed.committee, weighed.quorum), (Committee::Fixed(vec![50, 0, 30, 0, 0]), 50));
    assert_eq!(vote(&["vote-threshold: 4"], everyone).quorum, 4);
    assert_refused(read_on(&sites, &[top], "vote-threshold: 3"), &["s.yaml:4", "2 members"]);
    assert_refused(read_on(&sites, &[everyone], "vote-threshold: 6"), &["5 nodes"]);
    let both = "vote-threshold: 3\nquorum-weight-fraction: 0.5";
    assert_refused(read_on(&sites, &[], both), &["not both"]);
}

#[test]
fn a_key_with_no_effect_gets_a_notice_unless_it_has_its_default() {
    let own = "ib-head-size-bytes: 1\nib-shards: 50\nnon-persistent-voters: 3\nengine: actor
committee-selection-algorithm: everyone";
    let notices = read(&["ib-generation-probability: 1\neb-body-avg-size-bytes: 1"], own).notices;
    let expected = [
        "`engine` has no effect, as only other simulators read such keys",
        "`ib-generation-probability`, `ib-head-size-bytes` have no effect, as `leios-variant` is `linear`",
        "`eb-body-avg-size-bytes` has no effect, as `simulate-transactions` is `true`",
        "`non-persistent-vote-generation-probability` has no effect, as `committee-selection-algorithm` is `everyone`",
    ];
    assert_eq!(notices, expected.map(|text| format!("note: {text}")));
}

#[test]
fn a_bad_value_is_refused_with_its_key_and_line() {
    for (text, cause) in [
        ("rb-generation-cpu-time-ms: -1", "negative"),
        ("rb-generation-probability: .nan", "finite"),
        ("persistent-vote-generation-probability: 1e30", "at most"),
        ("tx-conflict-fraction: 1.5", "from 0 to 1"),
        ("leios-stage-length-slots: 0", "at least 1"),
        ("timestamp-resolution-ms: 0", "a nanosecond"),
        ("timestamp-resolution-ms: 1001", "a nanosecond"),
        ("eb-body-avg-size-bytes: 4294967296", "up to 4294967295"),
        ("tx-generation-distribution: {distribution: constant, value: 0}", "under a microsecond"),
        (
            "tx-generation-distribution: {distribution: log-normal, mu: -200, sigma: 20}",
            "under a microsecond",
        ),
        ("tx-generation-distribution: {lambda: 0}", "above zero"),
        ("tx-size-bytes-distribution: {distribution: normal, mean: 1}", "`std_dev` is missing"),
        ("tx-load: 1 PB/s", "under a microsecond"),
        ("tx-stop-time: 1\ntx-start-time: 2", "before"),
        ("ib-shards: 7", "not a multiple"),
        ("ib-shard-period-length-slots: 7\nleios-variant: full-without-ibs", "multiple"),
        (
            "committee-stake-fraction-threshold: 0.6\ncommittee-selection-algorithm: top-stake-fraction",
            "must be above",
        ),
        ("vote-threshold: 501", "500 seats"),
        ("vote-validation-cpu-time-ms: -1", "negative"),
        ("leios-variant: liner", "did you mean `linear`"),
        ("leios-stage-active-voting-slots: 21", "at most"),
        ("leios-variant: shared-consensus", "`shared-consensus` wraps"),
        ("late-eb-attack: {propagation-delay-ms: 1}", "attackers"),
        (
            "late-eb-attack: {attackers: {nodes: [n00]}, propagation-delay-ms: 1}",
            "did you mean `n0`",
        ),
        (
            "late-eb-attack: {attackers: {stake-fraction: 2}, propagation-delay-ms: 1}",
            "from 0 to 1",
        ),
        (
            "late-eb-attack: {attackers: {nodes: [n0]}, propagation-delay-ms: 1}\nleios-variant: short",
            "only `linear`",
        ),
        (
            "late-tx-attack: {attackers: {nodes: n0}, attack-probability: 1, tx-generation-distribution: {distribution: exp}}",
            "`lambda` is missing",
        ),
    ] {
        let key = text.split(':').next().unwrap();
        let result = read_on(&sites(&[1]), &[&format!("seed: 1\n{text}")], "");
        assert_refused(result, &["0.yaml:2:", key, cause]);
    }
}

#[test]
fn the_topology_must_suit() {
    assert_refused(read_on(&sites(&[0, 0]), &[], ""), &["no node has any `stake`"]);
    let mut sites = sites(&[1]);
    sites[0].tx_weight = 0;
    assert!(read_on(&sites, &[], "").unwrap().notices[0].contains("makes no transactions"));
    sites[0].equivocates = true;
    assert_refused(read_on(&sites, &[], ""), &["`n0` has `ib-equivocation`"]);
}

#[test]
fn the_schema_has_every_key() {
    let schema = Parameters::schema(&mut schemars::SchemaGenerator::default()).to_value();
    assert_eq!(schema["properties"]["rb-head-size-bytes"]["default"], 1024);
    for key in ["parameter-files", "tx-load", "persistent-voters", "vote-threshold", "engine"] {
        assert!(schema["properties"][key]["description"].is_string(), "{key}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn b12_the_published_files_read_as_they_were_meant() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/leios");
    let defaults = std::fs::read_to_string(folder.join("config.default.yaml")).unwrap();
    let theirs = read(&[&defaults], "leios-variant: linear\ntcp-congestion-control: false");
    assert_eq!((theirs.section, theirs.notices), (read(&[], "").section, Vec::new()));
    for load in ["0.100", "0.200", "0.350"] {
        let text = std::fs::read_to_string(folder.join(format!("cip-{load}.yaml"))).unwrap();
        let Resolved { parameters, notices, .. } = read(&[&text], "");
        assert_eq!(parameters.vote.quorum, 450);
        assert!(notices[0].contains("vote-threshold: 450"), "{notices:?}");
    }
}
