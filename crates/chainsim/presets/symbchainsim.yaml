about:
  title: SymBChainSim's defaults
  purpose: PBFT as SymBChainSim sets it up, but for its table of cities.
  figures: [latency_s, throughput_tps, block_time_s, messages, safety_violations]
stop: {time: 600s}
nodes: 16
network:
  latency: 5ms                # or  cities: {file: cities.csv}
  bandwidth: 2 MB/s
  contention: none            # every copy gets the whole bandwidth
  dissemination: gossip
  skip-copies: true
transactions:
  rate: 50/s
  arrivals: burst
  size: {exponential: {mean: 4 kB}}
protocol:
  bft:
    algorithm: pbft
    message-base-size: 100 kB
    votes-carry-block: true
    cpu: {block-build-per-tx: 1ms}
    sync: {closed-form: true}
