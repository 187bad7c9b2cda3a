about:
  title: Leios with late endorser blocks
  purpose: What is left of Linear Leios when 40 % of the stake holds its endorser blocks back?
  figures: [eb_certified_share, throughput_tps, tx_to_eb_s, tx_to_ledger_s]
runs: 4
stop: {time: 600s}       # a slot is one second
nodes: 100               # or a topology file of sim-rs
protocol:
  leios:                 # the keys of sim-rs; `chainsim check leios-late-eb` shows them all
    leios-variant: linear-with-tx-references
    tx-load: 50 kB/s
    tx-size-bytes-distribution: {distribution: constant, value: 1500}
    linear-vote-stage-length-slots: 4
    linear-diffuse-stage-length-slots: 7
    eb-body-validation-cpu-time-ms-per-byte: 0.000022  # as in CIP-0164; at 0.0005 votes come too late
    late-eb-attack:
      attackers: {stake-fraction: 0.4}  # the largest pools; or {nodes: [node-0, node-1]}
      propagation-delay-ms: 7000        # honest nodes vote on what they see within 3 + 4 slots
