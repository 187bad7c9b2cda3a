# A recorded Tendermint workload: 1,000 transactions, all sent to the first node.
nodes: 4
network: {latency: 5ms, bandwidth: 1 MB/s, contention: none}
transactions: {file: ../data/bft/tendermint_5k_txs.csv}
protocol:
  bft:
    algorithm: tendermint
    block-interval: 0s
    max-block-size: 100 MB
    message-base-size: 100 kB                         # fitted by SymBChainSim's authors
    cpu: {block-build: 20ms, block-build-per-tx: 22ms}  # and so is the time per transaction
