# A client with 40 % of Ethereum's stake fails for good. When does finality return, and at what cost?
stop: {time: 15d}
nodes:
  sound: {count: 6, stake: 10}
  failed: {count: 4, stake: 10}
network: {latency: 100ms}
protocol:
  gasper: {validators: 1000000, votes: pooled}
timeline:
  - {at: 1h, crash: failed}
series: {every: 3h}
