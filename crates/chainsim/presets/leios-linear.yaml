about:
  title: Linear Leios with whole transactions
  purpose: How does Linear Leios fare with endorser blocks that hold whole transactions?
  figures: [eb_certified_share, throughput_tps, tx_to_eb_s, tx_to_ledger_s]
runs: 4
stop: {time: 600s}       # a slot is one second
nodes: 100               # or a topology file of sim-rs
protocol:
  leios:                 # the keys of sim-rs; `chainsim check leios-linear` shows them all
    leios-variant: linear
    tx-load: 50 kB/s
    tx-size-bytes-distribution: {distribution: constant, value: 1500}
    linear-vote-stage-length-slots: 4
    linear-diffuse-stage-length-slots: 7
    eb-body-validation-cpu-time-ms-per-byte: 0.000022  # as in CIP-0164; at 0.0005 votes come too late
