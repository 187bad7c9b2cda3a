about:
  title: Full Leios
  purpose: Endorser blocks also reference earlier ones. How few are then lost?
  figures: [eb_certified_share, throughput_tps, tx_to_eb_s, tx_to_ledger_s]
runs: 4
stop: {time: 600s}       # a slot is one second
nodes: 100               # or a topology file of sim-rs
protocol:
  leios:                 # the keys of sim-rs; `chainsim check leios-full` shows them all
    leios-variant: full
    tx-load: 50 kB/s
    tx-size-bytes-distribution: {distribution: constant, value: 1500}
    leios-stage-length-slots: 10
    eb-generation-probability: 2.5      # endorser blocks (EBs) a stage
    ib-shards: 1
    ib-shard-group-count: 1
    ib-generation-probability: 1        # input blocks (IBs) a slot
    praos-chain-quality: 30             # EBs reference EBs up to 3 × 30 slots back
