about:
  title: Four protocols in turn
  purpose: One chain switches its protocol three times, while three more nodes join it.
  figures: [switches, latency_s, bigfoot/latency_s, hotstuff/latency_s, safety_violations]
runs: 8
stop: {time: 8min}
nodes: 7
network:
  latency: {normal: {mean: 80ms, sd: 20ms}}
  bandwidth: 100 Mb/s
transactions: {rate: 200/s, size: 250 B}
protocol:
  bft:
    algorithm: pbft
    block-interval: 1s
    # switching: {every: {normal: {mean: 60s, sd: 10s}}}   # switches at random
timeline:
  - {at: 2min, set: {protocol.bft.algorithm: bigfoot}}
  - {at: 4min, set: {protocol.bft.algorithm: tendermint, nodes: 10}}
  - {at: 6min, set: {protocol.bft.algorithm: hotstuff, protocol.bft.block-interval: 200ms}}
measure:
  bigfoot: {from: 2min, to: 4min}
  hotstuff: {from: 6min}
