about:
  title: Linear Leios
  purpose: What does Leios carry, much as CIP-0164 proposes it, on a generated network of 100 nodes?
  figures: [eb_certified_share, throughput_tps, tx_to_eb_s, tx_to_ledger_s]
runs: 4                  # independent runs; they give the 95 % intervals
stop: {time: 600s}       # a slot is one second
nodes: 100               # or a topology file of sim-rs
protocol:
  leios:                 # the keys of sim-rs; `chainsim check leios` shows them all
    leios-variant: linear-with-tx-references
    tx-load: 0.1 MB/s
    tx-size-bytes-distribution: {distribution: constant, value: 1500}

    # Timing: an endorser block (EB) can be endorsed 3 × 1 + 4 + 7 slots after it is made.
    leios-header-diffusion-time-ms: 1000
    linear-vote-stage-length-slots: 4
    linear-diffuse-stage-length-slots: 7
    eb-referenced-txs-max-size-bytes: 12000000

    # The committee: 600 seats, of which 450 certify.
    persistent-voters: 480
    non-persistent-voters: 120
    quorum-weight-fraction: 0.75
    cert-size-bytes-constant: 8000

    # CPU time
    tx-validation-cpu-time-ms: 0.62
    rb-generation-cpu-time-ms: 71
    rb-head-validation-cpu-time-ms: 0.44
    rb-body-legacy-praos-payload-validation-cpu-time-ms-constant: 0.35
    rb-body-legacy-praos-payload-validation-cpu-time-ms-per-byte: 0.000022
    eb-header-validation-cpu-time-ms: 0.44
    eb-body-validation-cpu-time-ms-constant: 0.35
    eb-body-validation-cpu-time-ms-per-byte: 0.000022
    cert-generation-cpu-time-ms-constant: 92.5
    cert-validation-cpu-time-ms-constant: 157
# To see a burst of load, take the comment marks off:
# timeline:
#   - {at: 200s, set: {protocol.leios.tx-load: 0.4 MB/s}}
#   - {at: 300s, set: {protocol.leios.tx-load: 0.1 MB/s}}
# measure:
#   burst: {from: 200s, to: 400s}
