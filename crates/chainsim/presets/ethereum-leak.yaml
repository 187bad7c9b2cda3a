about:
  title: The inactivity leak
  purpose: A client with 40 % of Ethereum's stake fails for good. When does finality return, and at what cost?
  figures: [finality_lag_max_epochs, failed-0/validator_balance_eth, missed_slot_rate, ejected_validators]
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
