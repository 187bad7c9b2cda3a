about:
  title: Leios with unseen transactions
  purpose: What is left of Linear Leios when 40 % of the stake fills endorser blocks with unseen transactions?
  figures: [eb_certified_share, throughput_tps, tx_to_eb_s, tx_to_ledger_s]
runs: 4
stop: {time: 600s}       # a slot is one second
nodes: 30                # or a topology file of sim-rs
network: {bandwidth: 10 Mb/s}   # voters must fetch those, which takes too long on such links
protocol:
  leios:                 # the keys of sim-rs; `chainsim check leios-late-tx` shows them all
    leios-variant: linear-with-tx-references
    tx-load: 50 kB/s
    tx-size-bytes-distribution: {distribution: constant, value: 1500}
    linear-vote-stage-length-slots: 4
    linear-diffuse-stage-length-slots: 7
    eb-body-validation-cpu-time-ms-per-byte: 0.000022  # as in CIP-0164; at 0.0005 votes come too late
    late-tx-attack:
      attackers: {stake-fraction: 0.4}  # the largest pools; or {nodes: [node-0, node-1]}
      attack-probability: 1
      tx-generation-distribution: {distribution: constant, value: 5000}  # transactions an EB
