about:
  title: Short Leios
  purpose: How long does a pipeline of input blocks, endorser blocks and votes take?
  figures: [eb_certified_share, throughput_tps, tx_to_eb_s, tx_to_ledger_s]
runs: 4
stop: {time: 600s}       # a slot is one second
nodes: 100               # or a topology file of sim-rs
protocol:
  leios:                 # the keys of sim-rs; `chainsim check leios-short` shows them all
    leios-variant: short
    tx-load: 50 kB/s
    tx-size-bytes-distribution: {distribution: constant, value: 1500}
    leios-stage-length-slots: 10
    eb-generation-probability: 2.5      # endorser blocks (EBs) a stage
    ib-shards: 1
    ib-shard-group-count: 1
    ib-generation-probability: 1        # input blocks (IBs) a slot
