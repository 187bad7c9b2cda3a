about:
  title: Praos
  purpose: What does Cardano carry today, with a block every 20 s on average and no endorser blocks?
  figures: [throughput_tps, latency_s, block_time_s, finality_s]
runs: 4
stop: {time: 30min}
nodes: 50
transactions: {rate: 2/s, size: 1500 B}     # 90 kB blocks carry about 3 a second
protocol:
  leios: {leios-variant: praos}
