# The Leios team's study of Linear Leios from 2026w18: two networks, three committees and eleven loads.
# The settings are those of analysis/sims/2026w18 in input-output-hk/ouroboros-leios.
stop: {time: 1500s}
nodes: ../data/leios/topology-v2-cip.yaml
protocol:
  leios:
    parameter-files: [../data/leios/2026w18/n750-wfa-0.250.yaml]
    sim-rs-quirks: true
sweep:
  setup:
    - label: n750-wfa
      set:
        protocol.leios.parameter-files: [../data/leios/2026w18/n750-wfa-0.250.yaml]
    - label: n750-everyone
      set:
        protocol.leios.parameter-files: [../data/leios/2026w18/n750-everyone-0.250.yaml]
    - label: n750-topstake
      set:
        protocol.leios.parameter-files: [../data/leios/2026w18/n750-topstake-0.250.yaml]
    - label: n1500-wfa
      set:
        nodes: ../data/leios/2026w18/topology-v2-1500-cip.yaml
        protocol.leios.parameter-files: [../data/leios/2026w18/n1500-wfa-0.250.yaml]
    - label: n1500-everyone
      set:
        nodes: ../data/leios/2026w18/topology-v2-1500-cip.yaml
        protocol.leios.parameter-files: [../data/leios/2026w18/n1500-everyone-0.250.yaml]
    - label: n1500-topstake
      set:
        nodes: ../data/leios/2026w18/topology-v2-1500-cip.yaml
        protocol.leios.parameter-files: [../data/leios/2026w18/n1500-topstake-0.250.yaml]
  load:
    - {label: 0.150 MB/s, set: {protocol.leios.tx-generation-distribution.value: 10}}
    - {label: 0.200 MB/s, set: {protocol.leios.tx-generation-distribution.value: 7.5}}
    - {label: 0.250 MB/s, set: {protocol.leios.tx-generation-distribution.value: 6}}
    - {label: 0.300 MB/s, set: {protocol.leios.tx-generation-distribution.value: 5}}
    - {label: 0.350 MB/s, set: {protocol.leios.tx-generation-distribution.value: 4.285}}
    - label: 0.250 MB/s, plutus1000
      set:
        protocol.leios.tx-validation-cpu-time-ms: 0.54701
        protocol.leios.eb-body-validation-cpu-time-ms-constant: 21.1924
        protocol.leios.eb-body-validation-cpu-time-ms-per-byte: 1.943e-05
        protocol.leios.rb-body-legacy-praos-payload-validation-cpu-time-ms-constant: 0.7732
        protocol.leios.rb-body-legacy-praos-payload-validation-cpu-time-ms-per-byte: 1.943e-05
    - label: 0.250 MB/s, plutus2000
      set:
        protocol.leios.tx-validation-cpu-time-ms: 0.83162
        protocol.leios.eb-body-validation-cpu-time-ms-constant: 42.4624
        protocol.leios.eb-body-validation-cpu-time-ms-per-byte: 1.943e-05
        protocol.leios.rb-body-legacy-praos-payload-validation-cpu-time-ms-constant: 0.7732
        protocol.leios.rb-body-legacy-praos-payload-validation-cpu-time-ms-per-byte: 1.943e-05
    - label: 0.250 MB/s, plutus5000
      set:
        protocol.leios.tx-validation-cpu-time-ms: 1.68545
        protocol.leios.eb-body-validation-cpu-time-ms-constant: 106.2724
        protocol.leios.eb-body-validation-cpu-time-ms-per-byte: 1.943e-05
        protocol.leios.rb-body-legacy-praos-payload-validation-cpu-time-ms-constant: 0.7732
        protocol.leios.rb-body-legacy-praos-payload-validation-cpu-time-ms-per-byte: 1.943e-05
    - label: 0.250 MB/s, plutus10000
      set:
        protocol.leios.tx-validation-cpu-time-ms: 3.1085
        protocol.leios.eb-body-validation-cpu-time-ms-constant: 212.62240000000003
        protocol.leios.eb-body-validation-cpu-time-ms-per-byte: 1.943e-05
        protocol.leios.rb-body-legacy-praos-payload-validation-cpu-time-ms-constant: 0.7732
        protocol.leios.rb-body-legacy-praos-payload-validation-cpu-time-ms-per-byte: 1.943e-05
    - label: 0.250 MB/s, plutus20000
      set:
        protocol.leios.tx-validation-cpu-time-ms: 5.9546
        protocol.leios.eb-body-validation-cpu-time-ms-constant: 425.3224
        protocol.leios.eb-body-validation-cpu-time-ms-per-byte: 1.943e-05
        protocol.leios.rb-body-legacy-praos-payload-validation-cpu-time-ms-constant: 0.7732
        protocol.leios.rb-body-legacy-praos-payload-validation-cpu-time-ms-per-byte: 1.943e-05
    - label: 0.250 MB/s, plutus50000
      set:
        protocol.leios.tx-validation-cpu-time-ms: 14.492899999999999
        protocol.leios.eb-body-validation-cpu-time-ms-constant: 1063.4224000000002
        protocol.leios.eb-body-validation-cpu-time-ms-per-byte: 1.943e-05
        protocol.leios.rb-body-legacy-praos-payload-validation-cpu-time-ms-constant: 0.7732
        protocol.leios.rb-body-legacy-praos-payload-validation-cpu-time-ms-per-byte: 1.943e-05
