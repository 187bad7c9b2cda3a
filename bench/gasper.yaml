# A million validators on 10,000 nodes, with blocks over gossipsub.
stop: {time: 40min}   # six epochs and a quarter
nodes:
  operators: {count: 40, stake: 1000}
  timers: {count: 10, stake: 1000, behaviour: {late-proposer: {by: {uniform: {min: 1s, max: 4s}}}}}   # timing games
  homes: {count: 5000, stake: 10}
  relays: {count: 4950, stake: 0}
network:
  regions: world
  dissemination: gossipsub   # Ethereum's parameters are the defaults
  uplink: 50 Mb/s
  downlink: 100 Mb/s
  nodes:
    operators: {uplink: 1 Gb/s, downlink: 1 Gb/s}
    timers: {uplink: 1 Gb/s, downlink: 1 Gb/s}
protocol:
  gasper:
    validators: 1000000
    block-size: 100 kB
    votes: {pooled: {delay: 1s}}   # blocks travel hop by hop; votes do not
