# Run it with `chainsim sweep latency-throughput`.
about:
  title: Latency against throughput
  purpose: Where do PBFT, HotStuff, Simplex and Mysticeti saturate on one network, with and without crashes?
  figures: [steady/latency_s, steady/throughput_tps, uplink_utilisation_max, cpu_utilisation_max]
runs: 3
stop: {time: 1min}
nodes: 16
network: {regions: azure, uplink: 200 Mb/s, cores: 2}
transactions: {rate: 1000/s, size: 512 B, check: 0.04ms}
protocol:
  bft: {algorithm: pbft}
measure:
  steady: {from: 15s}
sweep:
  transactions.rate: [250/s, 500/s, 1000/s, 2000/s, 4000/s, 16000/s, 32000/s, 64000/s]
  design:   # All have blocks of 2 MB at most, no wait between them, and the same costs for a block.
    - label: PBFT
      set:
        protocol:
          bft:
            algorithm: pbft
            block-interval: 0s
            max-block-size: 2 MB
            round-timeout: 3s
            cpu: {message-check: 0.1ms, block-check: 0.1ms, block-build: 0.1ms}
    - label: HotStuff
      set:
        protocol:
          bft:
            algorithm: hotstuff
            block-interval: 0s
            max-block-size: 2 MB
            round-timeout: 3s
            cpu: {message-check: 0.1ms, block-check: 0.1ms, block-build: 0.1ms}
    - label: Simplex
      set:
        protocol:
          bft:
            algorithm: simplex
            block-interval: 0s
            max-block-size: 2 MB
            simplex: {leader-timeout: 3s, advance-timeout: 4s}
            cpu: {message-check: 0.1ms, block-check: 0.1ms, block-build: 0.1ms}
    - label: Mysticeti
      set:
        protocol:
          dag:
            algorithm: mysticeti
            block-interval: 0s
            max-block-size: 2 MB
            round-timeout: 3s
            cpu: {block-check: 0.1ms, block-build: 0.1ms}
  faults:
    - {label: all up, set: {timeline: []}}
    - {label: three crashed, set: {timeline: [{at: 0s, crash: [node-2, node-7, node-12]}]}}
