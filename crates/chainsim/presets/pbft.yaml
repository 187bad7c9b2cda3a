about:
  title: PBFT
  purpose: How fast are three message phases among 16 nodes, with a rotating proposer?
  figures: [latency_s, throughput_tps, block_time_s, messages, safety_violations]
runs: 8
stop: {time: 5min}
nodes: 16
network:
  latency: {normal: {mean: 80ms, sd: 20ms}}
  bandwidth: 100 Mb/s
transactions: {rate: 500/s, size: 250 B}
protocol:
  bft:
    algorithm: pbft
    block-interval: 1s
    round-timeout: 10s
    max-block-size: 1 MB
