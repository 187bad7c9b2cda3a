about:
  title: Leios through faults
  purpose: How does Linear Leios come through a crash of the largest pools, and then a partition?
  figures: [eb_certified_share, throughput_tps, tx_to_eb_s, tx_to_ledger_s]
runs: 4
stop: {time: 600s}       # a slot is one second
nodes: 100               # or a topology file of sim-rs
protocol:
  leios:                 # the keys of sim-rs; `chainsim check leios-partition` shows them all
    leios-variant: linear-with-tx-references
    tx-load: 50 kB/s
    tx-size-bytes-distribution: {distribution: constant, value: 1500}
    linear-vote-stage-length-slots: 4
    linear-diffuse-stage-length-slots: 7
    eb-body-validation-cpu-time-ms-per-byte: 0.000022  # as in CIP-0164; at 0.0005 votes come too late
timeline:
  - {at: 100s, crash: {stake: 45%}}     # the rest cannot reach the quorum of 60 %
  - {at: 200s, recover: all}
  - {at: 300s, partition: [{region: europe}]}
  - {at: 400s, heal: all}
measure:
  crashed: {from: 100s, to: 200s}
  split: {from: 300s, to: 400s}
  healed: {from: 400s}
